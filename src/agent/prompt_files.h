#pragma once

// How a prompt shows files.

#include <string>
#include <vector>

#include "core/problem.h"

namespace hone {

struct PromptFile {
  std::string name;
  std::string text;        // ends with a line break
  bool read_only = false;  // the checker includes it, so no reply may change it

  // Enough backticks to enclose the text.
  [[nodiscard]] std::string fence() const;
};

// The headers of a candidate that a prompt shows: all but those that are the library's as it is today, which its manual
// describes.
std::vector<std::string> shown_headers(const Candidate& candidate, const Problem& problem);

// The main file, and then those headers.
std::vector<PromptFile> shown_files(const Candidate& candidate, const Problem& problem);

// The generator, the reference and the checker, the most telling file first.
std::vector<PromptFile> checker_files(const Problem& problem);

// For one code block. Each file after the first follows a comment with its name.
std::string concatenated(const std::vector<PromptFile>& files);

// A unified diff of each shown file that differs, under its name.
std::string diff_of_files(const Candidate& before, const Candidate& after, const Problem& problem);

}  // namespace hone
