#pragma once

// Finds the place in a file that an edit's search text means.

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

// From the strictest. Models get indentation wrong, and sometimes give only the part of a line that changes.
enum class Match { lines, lines_without_spaces, part_of_line };
constexpr std::array kMatches{Match::lines, Match::lines_without_spaces, Match::part_of_line};

struct TextRange {
  size_t start = 0, end = 0;  // without the last line's newline
};

// At most two, which is enough to know that it is ambiguous. A part of a line splits no name or number, and is not
// within a comment.
std::vector<TextRange> find_text(std::string_view text, std::string_view search, Match match);

// Whether the text has these whole lines, spaces aside.
bool has_lines(std::string_view text, std::string_view lines);

struct NearMatch {
  size_t distance = 0;
  size_t line = 0;  // from 1
  std::string text;
};

// The lines of the text that are most like the start of the search text.
NearMatch nearest_match(std::string_view text, std::string_view search);

}  // namespace hone
