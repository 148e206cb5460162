#include "agent/edit_markers.h"

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string_view>

#include "core/outcome.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kUsualMarks = 5, kMostUsualMarks = 9;
constexpr const char* kForm =
    "an edit needs <<<<<<< SEARCH, ======= and >>>>>>> REPLACE, in that order and each once, "
    "on lines of their own";

// A line that starts with a run of one sign, and what follows the run.
struct Marker {
  explicit Marker(std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t*`"), line.size()));
    line = line.substr(0, line.find_last_not_of(" \t*`") + 1);
    if (line.empty()) return;
    sign = line.front();
    marks = std::min(line.find_first_not_of(sign), line.size());
    rest = trim(line.substr(marks));
  }

  // A short run may be CUDA's <<<grid, block>>> or a diff's ---, so there the word must be all that follows.
  [[nodiscard]] bool says(std::initializer_list<std::string_view> words) const {
    const std::string lower = lowercase(rest.substr(0, 20));
    const std::string word = lower.substr(0, lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
    const bool strong = marks >= kUsualMarks && (sign == '<' || sign == '>');
    return marks >= 3 && std::ranges::count(words, word) > 0 && (strong || word == lower || word + ">" == lower);
  }

  [[nodiscard]] bool has_code() const { return rest.find_first_of(";{}") != std::string_view::npos; }

  [[nodiscard]] bool opens() const {
    if (sign == '<' && marks >= kUsualMarks) return !says({"replace"});
    return (sign == '<' || sign == '-' || sign == '>') && says({"search"});
  }

  [[nodiscard]] bool closes() const {
    if (sign == '>' && marks >= kUsualMarks) return !says({"search"}) && !has_code();
    return (sign == '>' || sign == '+' || sign == '<') && says({"replace"});
  }

  [[nodiscard]] bool divides() const {
    return sign == '=' && (rest.empty() ? marks >= 3 : marks >= kUsualMarks && !rest.ends_with('=') && !has_code());
  }

  char sign = 0;
  size_t marks = 0;
  std::string_view rest;
};

bool is_blank(const std::string& line) { return trim(line).empty(); }

// Without the indentation of the edit's marker, as in a list, and without the fences that some models put around a
// half.
std::string text_of(std::span<const std::string> lines, size_t indentation) {
  std::string text;
  for (const std::string& line : lines) {
    if (!is_fence(line)) text += line.substr(std::min({indentation, line.find_first_not_of(' '), line.size()})) + "\n";
  }
  return text;
}

// Splits the lines between an edit's outer markers. A divider that is doubled, or has nothing between it and the edit's
// end, is a slip with one reading. Any other second one might be either.
Edit split_at_divider(std::span<const std::string> body, size_t indentation) {
  std::vector<size_t> dividers;
  for (size_t i = 0; i < body.size(); ++i) {
    if (Marker(body[i]).divides()) dividers.push_back(i);
  }
  const auto is_rule = [&](size_t i) { return Marker(body[i]).marks > kMostUsualMarks; };  // as in a comment
  if (!std::ranges::all_of(dividers, is_rule)) std::erase_if(dividers, is_rule);
  if (dividers.empty()) throw Fault(Outcome::bad_edit, kForm);

  std::string replacement;
  for (size_t i = 0; i < dividers.size(); ++i) {
    const size_t end = i + 1 < dividers.size() ? dividers[i + 1] : body.size();
    std::string part = text_of(body.subspan(dividers[i] + 1, end - dividers[i] - 1), indentation);
    if (is_blank(part)) continue;
    if (!replacement.empty()) throw Fault(Outcome::bad_edit, kForm);
    replacement = std::move(part);
  }
  return {text_of(body.first(dividers.front()), indentation), replacement};
}

// The name after the marker, on the line before it, on its fence, or on the line before that.
FileLabel label_of_edit(const std::vector<std::string>& lines, size_t opening, const std::vector<Edit>& earlier) {
  const std::string_view rest = Marker(lines[opening]).rest;
  const size_t word = lowercase(rest).starts_with("search") ? std::string_view("search").size() : 0;
  if (FileLabel label = label_of(rest.substr(word)); !label.name.empty()) return {label.name, true};
  for (size_t i = opening; i-- > 0;) {
    // The next edit under one heading.
    if (lines[i] == kTakenEdit && !earlier.empty()) return {earlier.back().file.name, false};
    const FileLabel label = is_fence(lines[i]) ? label_of_fence(lines[i]) : label_of(lines[i]);
    if (!label.name.empty() || !(is_blank(lines[i]) || is_fence(lines[i]))) return label;
  }
  return {};
}

// The lines after the marker at `opening`, and last what stands in front of the closing marker on its line.
std::vector<std::string> lines_inside(const std::vector<std::string>& lines, size_t opening) {
  constexpr std::string_view kClosing = ">>>>>>> REPLACE";
  std::vector<std::string> inside;
  for (const std::string& line : std::span(lines).subspan(opening + 1)) {
    const Marker marker(line);
    if (marker.opens()) throw Fault(Outcome::bad_edit, kForm);
    const bool closes = marker.closes() || trim(line).ends_with(kClosing);
    inside.push_back(marker.closes() ? "" : line.substr(0, line.rfind(kClosing)));
    if (closes) return inside;
  }
  // A closing fence after the edit shows that the reply went on.
  if (std::ranges::any_of(inside, is_fence)) throw Fault(Outcome::bad_edit, kForm);
  throw Fault(Outcome::truncated, "the reply ends inside an edit");
}

}  // namespace

bool opens_edit(const std::string& line) { return Marker(line).opens(); }

std::vector<Edit> take_edits(std::vector<std::string>& lines) {
  std::vector<Edit> edits;
  bool after_edit = false;  // nothing but blank lines has come since one
  for (size_t i = 0; i < lines.size(); ++i) {
    const Marker marker(lines[i]);
    if (!marker.opens()) {
      // The end of an edit whose start was not recognised, unless it is just written twice.
      if (marker.closes() && marker.says({"replace"}) && !after_edit) throw Fault(Outcome::bad_edit, kForm);
      after_edit = after_edit && is_blank(lines[i]);
      continue;
    }
    if (marker.has_code()) throw Fault(Outcome::bad_edit, kForm);
    if (edits.size() == kEditLimit) throw too_many_edits();

    const std::vector<std::string> inside = lines_inside(lines, i);
    const size_t closing = i + inside.size();
    const auto body = std::span(inside).first(inside.size() - (inside.back().empty() ? 1 : 0));
    // A name in a comment may be the file's first line, and so part of the search text.
    const bool named_inside = label_of(inside.front()).certain &&
                              inside.front().find_first_of("*(") == std::string::npos &&
                              !contains(inside.front(), "//");
    Edit edit = split_at_divider(body.subspan(named_inside ? 1 : 0), lines[i].find_first_not_of(' '));
    edit.file = named_inside ? label_of(inside.front()) : label_of_edit(lines, i, edits);
    edit.line = i;
    edits.push_back(std::move(edit));
    while (i < closing) lines[i++] = kTakenEdit;
    lines[i] = kTakenEdit;
    after_edit = true;
  }
  return edits;
}

}  // namespace hone
