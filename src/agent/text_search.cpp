#include "agent/text_search.h"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstring>

#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kMostTries = 2000;  // a text that occurs more often is ambiguous in any sense
constexpr size_t kNone = std::string_view::npos;

bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

// A text with white space only where it parts two words, and where each of its characters came from.
struct Squeezed {
  explicit Squeezed(std::string_view original) {
    for (size_t i = 0; i < original.size(); ++i) {
      if (original[i] == ' ' || original[i] == '\t' || original[i] == '\n') continue;
      if (!text.empty() && places.back() + 1 < i && is_word_letter(text.back()) && is_word_letter(original[i])) {
        text += ' ';
        places.push_back(i - 1);
      }
      text += original[i];
      places.push_back(i);
    }
  }

  std::string text;
  std::vector<size_t> places;
};

// Unlike string::find, memmem takes linear time on any text.
size_t find_from(std::string_view text, std::string_view part, size_t from) {
  const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? kNone : static_cast<size_t>(static_cast<const char*>(found) - text.data());
}

// Widens a range over the blanks at the ends of its lines. False if it is no match of that kind.
bool accept(std::string_view text, TextRange& range, Match match) {
  const size_t line_start = text.substr(0, range.start).rfind('\n') + 1;
  const size_t line_end = std::min(text.find('\n', range.end), text.size());
  const std::string_view before = text.substr(line_start, range.start - line_start);
  const std::string_view after = text.substr(range.end, line_end - range.end);
  if (match == Match::lines) return before.empty() && after.empty();
  const bool whole = trim(before).empty() && trim(after).empty();
  const bool splits_start = is_word_letter(text[range.start]) && !before.empty() &&
                            (is_word_letter(before.back()) || before.ends_with('.') || before.ends_with("->"));
  const bool splits_end =
      is_word_letter(text[range.end - 1]) && !after.empty() && (is_word_letter(after[0]) || after[0] == '.');
  if (trim(before).empty()) range.start = line_start;
  if (trim(after).empty()) range.end = line_end;
  return whole || (match == Match::part_of_line && !splits_start && !splits_end && !contains(before, "//"));
}

}  // namespace

std::vector<TextRange> find_text(std::string_view text, std::string_view search, Match match) {
  if (trim(search).empty() || text.empty()) return {};
  if (search.ends_with('\n')) search.remove_suffix(1);
  const bool exact = match == Match::lines;
  const Squeezed squeezed(exact ? "" : text);
  const Squeezed wanted(exact ? "" : search);
  const std::string_view within = exact ? text : squeezed.text;
  const std::string_view part = exact ? search : wanted.text;

  std::vector<TextRange> found;
  size_t tries = 0;
  for (size_t at = find_from(within, part, 0); at != kNone && found.size() < 2; at = find_from(within, part, at + 1)) {
    const size_t end = at + part.size();
    TextRange range = exact ? TextRange{at, end} : TextRange{squeezed.places[at], squeezed.places[end - 1] + 1};
    if (++tries > kMostTries) return {range, range};
    if (accept(text, range, match)) found.push_back(range);
  }
  return found;
}

bool has_lines(std::string_view text, std::string_view lines) {
  return !find_text(text, lines, Match::lines_without_spaces).empty();
}

NearMatch nearest_match(std::string_view text, std::string_view search) {
  const std::vector<std::string> lines = split_lines(text);
  const std::vector<std::string> wanted = split_lines(trim(search));
  const auto head = [](const std::string& line) { return trim(line).substr(0, 120); };
  NearMatch best{SIZE_MAX, 1};
  for (size_t start = 0; start < lines.size(); ++start) {
    size_t distance = 0;
    for (size_t i = 0; i < std::min<size_t>(wanted.size(), 4) && distance < best.distance; ++i) {
      const std::string_view sought = head(wanted[i]), found = start + i < lines.size() ? head(lines[start + i]) : "";
      distance += edit_distance(sought, found);
      // A search of one line may be for a part of it, so what the line has beyond that is free.
      if (wanted.size() == 1 && found.size() > sought.size()) distance -= found.size() - sought.size();
    }
    if (distance < best.distance) best = {distance, start + 1};
  }
  for (size_t i = best.line - 1; i < std::min(lines.size(), best.line - 1 + wanted.size()); ++i) {
    best.text += lines[i] + "\n";
  }
  return best;
}

}  // namespace hone
