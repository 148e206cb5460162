#include "search/edits.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/candidate.h"
#include "model/outcome.h"
#include "support/text.h"

namespace hone {
namespace {

struct Range {
  size_t start = 0, end = 0;
};

// A text without its white space, and where each of its characters came from.
struct Squeezed {
  explicit Squeezed(std::string_view original) {
    for (size_t i = 0; i < original.size(); ++i) {
      if (original[i] == ' ' || original[i] == '\t' || original[i] == '\n') continue;
      text += original[i];
      places.push_back(i);
    }
  }

  std::string text;
  std::vector<size_t> places;
};

// Two are enough to know that a search is ambiguous.
std::vector<Range> occurrences(std::string_view text, std::string_view part) {
  std::vector<Range> found;
  for (size_t at = text.find(part); at != std::string_view::npos && found.size() < 2; at = text.find(part, at + 1)) {
    found.push_back({at, at + part.size()});
  }
  return found;
}

std::vector<Range> loose_occurrences(const std::string& source, const std::string& search) {
  const Squeezed squeezed(source);
  std::vector<Range> found = occurrences(squeezed.text, Squeezed(search).text);
  for (Range& range : found) {
    range = {squeezed.places[range.start], squeezed.places[range.end - 1] + 1};
    const size_t line_start = source.rfind('\n', range.start) + 1;
    if (trim(std::string_view(source).substr(line_start, range.start - line_start)).empty()) range.start = line_start;
  }
  return found;
}

int line_of(const std::string& source, size_t place) {
  return 1 + static_cast<int>(std::ranges::count(std::string_view(source).substr(0, place), '\n'));
}

// The lines of the source that are most like the start of the search text.
std::string nearest_match(const std::string& source, const std::string& search) {
  const std::vector<std::string> lines = split_lines(source);
  const std::vector<std::string> wanted = split_lines(trim(search));
  const auto head = [](const std::string& line) { return trim(line).substr(0, 120); };
  size_t best = 0;
  size_t least = SIZE_MAX;
  for (size_t start = 0; start < lines.size(); ++start) {
    size_t distance = 0;
    for (size_t i = 0; i < std::min<size_t>(wanted.size(), 4) && distance < least; ++i) {
      distance += edit_distance(head(wanted[i]), start + i < lines.size() ? head(lines[start + i]) : "");
    }
    if (distance < least) std::tie(least, best) = std::pair(distance, start);
  }
  std::string text = fmt::format("The nearest match starts at line {}:\n", best + 1);
  for (size_t i = best; i < std::min(lines.size(), best + wanted.size()); ++i) text += lines[i] + "\n";
  return clip(text, 4000);
}

std::string without_final_newline(const std::string& text) {
  return text.ends_with('\n') ? text.substr(0, text.size() - 1) : text;
}

}  // namespace

std::string apply_edits(std::string source, const std::vector<Edit>& edits) {
  for (size_t i = 0; i < edits.size(); ++i) {
    const auto refuse = [&](const std::string& why, const std::string& log = "") {
      return Fault(Outcome::bad_edit, fmt::format("edit {} of {}: {}", i + 1, edits.size(), why), log);
    };
    const std::string search = without_final_newline(edits[i].search);
    if (trim(search).empty()) throw refuse("its search text is empty");
    std::vector<Range> found = occurrences(source, search);
    if (found.empty()) found = loose_occurrences(source, search);
    if (found.empty()) throw refuse("its search text is not in the file", nearest_match(source, search));
    if (found.size() > 1) {
      throw refuse(fmt::format("its search text matches at lines {} and {}; include more lines",
                               line_of(source, found[0].start), line_of(source, found[1].start)));
    }
    source.replace(found[0].start, found[0].end - found[0].start, without_final_newline(edits[i].replacement));
    if (source.size() > kSourceLimit)
      throw refuse(fmt::format("the file grows over the limit of {} MiB", kSourceLimit >> 20));
  }
  return source;
}

}  // namespace hone
