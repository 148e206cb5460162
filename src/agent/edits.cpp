#include "agent/edits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>

#include "agent/excerpts.h"
#include "agent/text_search.h"
#include "core/outcome.h"
#include "support/text.h"

namespace hone {
namespace {

struct Place {
  std::string file;
  TextRange range;
};

// Those of the strictest kind of match that there is.
std::vector<Place> find_places(const EditedFiles& draft, const std::vector<std::string>& files,
                               const std::string& search) {
  std::vector<Place> places;
  for (const Match match : kMatches) {
    for (const std::string& file : files) {
      for (const TextRange& range : find_text(draft.text(file), search, match)) places.push_back({file, range});
    }
    if (!places.empty()) break;
  }
  return places;
}

std::string describe(const EditedFiles& draft, const Place& place) {
  const std::string_view before = std::string_view(draft.text(place.file)).substr(0, place.range.start);
  return fmt::format("line {} of {}", 1 + std::ranges::count(before, '\n'), place.file);
}

Fault not_found(const EditedFiles& draft, const std::vector<std::string>& files, const std::string& search) {
  NearMatch best{SIZE_MAX};
  std::string holder = files.front();
  for (const std::string& file : files) {
    const NearMatch near = nearest_match(draft.text(file), search);
    if (near.distance < best.distance) std::tie(best, holder) = std::tie(near, file);
  }
  return {Outcome::bad_edit, "its search text is not in " + (files.size() == 1 ? holder : "any of the files"),
          clip(fmt::format("The nearest match starts at line {} of {}:\n{}", best.line, holder, best.text), 4000)};
}

Place place_of(const EditedFiles& draft, const Edit& edit) {
  const std::optional<std::string> named = draft.find(edit.file.name);
  if (edit.file.certain && !named) {
    throw Fault(Outcome::bad_edit, fmt::format("{} is none of this kernel's files ({})", clip(edit.file.name, 200),
                                               join(draft.shown(), ", ")));
  }
  const std::vector<std::string> files = edit.file.certain ? std::vector{*named} : draft.shown();
  std::vector<Place> places = find_places(draft, files, edit.search);
  // A file that is only mentioned, or that the edit before named, settles what would be refused.
  if (places.size() != 1 && named && !edit.file.certain) {
    if (std::vector<Place> there = find_places(draft, {*named}, edit.search); there.size() == 1) places = there;
  }
  if (places.empty()) throw not_found(draft, files, edit.search);
  if (places.size() > 1) {
    throw Fault(Outcome::bad_edit,
                fmt::format("its search text matches at {} and at {}; {}", describe(draft, places[0]),
                            describe(draft, places[1]),
                            places[0].file == places[1].file ? "include more lines" : "name the file"));
  }
  return places.front();
}

std::string replaced(std::string text, TextRange range, std::string replacement) {
  const bool ends_line = range.end == text.size() || text[range.end] == '\n';
  const bool whole_lines = ends_line && (range.start == 0 || text[range.start - 1] == '\n');
  if (replacement.empty() && whole_lines) return text.erase(range.start, range.end + 1 - range.start);
  if (replacement.ends_with('\n')) replacement.pop_back();
  // A comment at its end must not swallow the rest of the line.
  if (!ends_line && contains(replacement.substr(replacement.rfind('\n') + 1), "//")) replacement += '\n';
  return text.replace(range.start, range.end - range.start, replacement);
}

}  // namespace

Fault too_many_edits() {
  return {Outcome::bad_edit, fmt::format("the reply has over {} edits; send whole files instead", kEditLimit)};
}

void apply_edit(EditedFiles& draft, const Edit& edit) {
  if (trim(edit.search).empty()) {
    if (!edit.file.certain || draft.find(edit.file.name)) throw Fault(Outcome::bad_edit, "its search text is empty");
    draft.write(edit.file.name, edit.replacement);
    return;
  }
  const Place place = place_of(draft, edit);
  if (omits_code(edit.replacement, draft.text(place.file))) {
    throw Fault(Outcome::bad_edit,
                "its replacement has a comment in place of code that is to stay; write that code out");
  }
  std::string text = replaced(draft.text(place.file), place.range, edit.replacement);
  if (text.size() > kSourceLimit) {
    throw Fault(Outcome::bad_edit, fmt::format("the file grows over the limit of {} MiB", kSourceLimit >> 20));
  }
  draft.write(place.file, std::move(text));
}

void apply_edits(EditedFiles& draft, const std::vector<Edit>& edits) {
  for (size_t i = 0; i < edits.size(); ++i) {
    try {
      apply_edit(draft, edits[i]);
    } catch (const Fault& fault) {
      throw Fault(Outcome::bad_edit, fmt::format("edit {} of {}: {}", i + 1, edits.size(), fault.what()), fault.log);
    }
  }
}

}  // namespace hone
