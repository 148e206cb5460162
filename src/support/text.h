#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

// What a program printed, as valid UTF-8 with LF. Bytes that are not UTF-8 become U+FFFD.
std::string normalize_text(std::string_view bytes);

// A file in UTF-8, or in UTF-16 or UTF-32 with a byte-order mark, as UTF-8 with LF. Throws a UsageError that names
// `file` and the line otherwise.
std::string decode_text(std::string_view bytes, const std::string& file);

// Replaces control characters other than newline and tab, so that foreign text cannot drive a terminal.
std::string printable(std::string_view text);

// At most `limit` bytes of the text, cut between characters and ending in an ellipsis if anything is missing.
std::string clip(std::string_view text, size_t limit);

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::vector<std::string> split_lines(std::string_view text);  // a final newline starts no line
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
bool contains(std::string_view text, std::string_view part);
bool is_identifier(std::string_view text);

std::string shell_word(const std::string& text);  // quoted, if a shell would take it for anything else

std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);  // finite values only

size_t edit_distance(std::string_view a, std::string_view b);

// `did you mean "x"?` if a known word is close, else the list of known words.
std::string suggest(std::string_view word, const std::vector<std::string>& known);

}  // namespace hone
