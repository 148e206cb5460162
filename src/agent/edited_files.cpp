#include "agent/edited_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/includes.h"
#include "core/outcome.h"
#include "support/text.h"

namespace hone {

EditedFiles::EditedFiles(const Candidate& parent, const Problem& problem, const std::vector<std::string>& shown)
    : problem_(problem), files_(parent.headers), shown_{kMainFile} {
  files_[kMainFile] = parent.source;
  for (const auto& [name, text] : parent.headers) {
    if (std::ranges::count(shown, name) > 0) shown_.push_back(name);
  }
}

std::optional<std::string> EditedFiles::find(const std::string& name) const {
  if (files_.contains(name)) return name;
  if (leaves_folder(name) || problem_.headers.contains(name) || name.starts_with("hone/")) return std::nullopt;
  std::vector<std::string> found;
  for (const auto& [file, text] : files_) {
    // A new header may share its name with one of the library's, which is always included with its folder.
    const bool lacks_folder = file.ends_with("/" + name) && !file.starts_with("hone/");
    if (lacks_folder || (name.starts_with("kernels/") && name.ends_with("/" + file))) found.push_back(file);
  }
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

std::string EditedFiles::objection(const std::string& file) const {
  if (file == kMainFile) return "";
  if (problem_.checker.headers.contains(file))
    return "the checker includes it; put your version in a file of another name";
  if (is_interface_header(file)) return "it is part of hone's interface";
  if (!is_header_name(file)) return "a header's name is a relative path of plain words that ends in .cuh or .h";
  if (files_.contains(file)) return "";
  // An include is first looked for beside the file that has it, so a/hone/math.cuh would stand in for hone/math.cuh.
  if (problem_.headers.contains(file) || contains(file, "/hone/")) {
    return "it would hide a header of that name, which this kernel does not include; choose another name";
  }
  return files_.size() > kHeaderLimit ? fmt::format("a kernel can have at most {} headers", kHeaderLimit) : "";
}

void EditedFiles::write(const std::string& file, std::string text) {
  if (const std::string why = objection(file); !why.empty()) {
    throw Fault(Outcome::bad_edit, fmt::format("{} cannot be written: {}", clip(file, 200), why));
  }
  if (text.size() > kSourceLimit && file != kMainFile) {
    throw Fault(Outcome::bad_edit, fmt::format("{} is over the limit of {} MiB", file, kSourceLimit >> 20));
  }
  files_[file] = std::move(text);
  if (std::ranges::count(shown_, file) == 0) shown_.push_back(file);
}

Candidate EditedFiles::all() const {
  Candidate candidate{.source = text(kMainFile), .headers = files_};
  candidate.headers.erase(kMainFile);
  return candidate;
}

Candidate EditedFiles::with_source(const std::string& source) const {
  Candidate candidate = all();
  candidate.source = source;
  return with_headers(std::move(candidate), problem_.headers);
}

bool leaves_folder(const std::string& name) { return name.starts_with('/') || contains(name, ".."); }

}  // namespace hone
