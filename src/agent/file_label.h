#pragma once

#include <string>
#include <string_view>

namespace hone {

// The file that a line of a reply names.
struct FileLabel {
  std::string name;      // empty if it names none
  bool certain = false;  // the line is a heading for the file, and not a sentence that mentions it
};

// Reads `tile.cuh`, **File: tile.cuh**, // tile.cuh (new), title="tile.cuh" and the like, and, as uncertain, a sentence
// that has one file's name and ends in a colon.
FileLabel label_of(std::string_view line);

// The same for a line that opens a fence, as in ```cuda tile.cuh or ```cpp:tile.cuh.
FileLabel label_of_fence(std::string_view line);

// Whether it starts with three backticks or tildes, and is no code within a line.
bool is_fence(std::string_view line);

}  // namespace hone
