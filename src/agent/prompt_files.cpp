#include "agent/prompt_files.h"

#include <fmt/core.h>

#include <algorithm>

#include "problem/torch_source.h"
#include "support/diff.h"

namespace hone {
namespace {

PromptFile file_of(const std::string& name, const std::string& text, bool read_only = false) {
  return {name, text.empty() || text.ends_with('\n') ? text : text + "\n", read_only};
}

bool is_library(const std::string& name) { return name.starts_with("hone/"); }

bool holds(const Headers& headers, const std::string& name, const std::string& text) {
  const auto found = headers.find(name);
  return found != headers.end() && found->second == text;
}

}  // namespace

std::string PromptFile::fence() const {
  std::string ticks = "```";
  for (size_t at = text.find(ticks); at != std::string::npos; at = text.find(ticks, at)) {
    ticks.resize(std::min(text.find_first_not_of('`', at), text.size()) - at + 1, '`');
  }
  return ticks;
}

std::vector<std::string> shown_headers(const Candidate& candidate, const Problem& problem) {
  std::vector<std::string> names;
  for (const auto& [name, text] : candidate.headers) {
    if (!is_library(name) || !holds(problem.headers, name, text)) names.push_back(name);
  }
  return names;
}

std::vector<PromptFile> shown_files(const Candidate& candidate, const Problem& problem) {
  std::vector<PromptFile> files{file_of(kMainFile, candidate.source)};
  for (const std::string& name : shown_headers(candidate, problem)) {
    files.push_back(file_of(name, candidate.headers.at(name), problem.checker.headers.contains(name)));
  }
  return files;
}

std::vector<PromptFile> checker_files(const Problem& problem) {
  std::vector<PromptFile> files;
  if (problem.torch) {
    for (const auto& [name, code] :
         code_in_use(*problem.torch))  // the folder's other files are the user's own business
      files.push_back(file_of(name + ".py", problem.torch->modules.at(name)));
    std::ranges::stable_partition(files, [](const PromptFile& file) { return file.name == "problem.py"; });
    return files;
  }
  files.push_back(file_of("problem.cu", problem.checker.source));
  for (const auto& [name, text] : problem.checker.headers) {
    if (!is_library(name) || name.starts_with("hone/judge/")) files.push_back(file_of(name, text));
  }
  std::ranges::stable_partition(files, [](const PromptFile& file) { return !is_library(file.name); });
  return files;
}

std::string concatenated(const std::vector<PromptFile>& files) {
  std::string text;
  for (const PromptFile& file : files) {
    if (&file != &files.front()) text += fmt::format("\n// The file {}, which is included above:\n", file.name);
    text += file.text;
  }
  return text;
}

std::string diff_of_files(const Candidate& before, const Candidate& after, const Problem& problem) {
  // A header that only one of them has changed is compared with the other's, shown or not.
  const auto text_of = [](const Candidate& candidate, const std::string& name) {
    if (name == kMainFile) return candidate.source;
    return candidate.headers.contains(name) ? candidate.headers.at(name) : std::string();
  };
  std::vector<std::string> names{kMainFile};
  for (const Candidate* candidate : {&before, &after}) {
    for (const std::string& name : shown_headers(*candidate, problem)) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  std::string diff;
  for (const std::string& name : names) {
    const std::string hunks = unified_diff(text_of(before, name), text_of(after, name));
    if (!hunks.empty()) diff += fmt::format("--- {0}\n+++ {0}\n{1}", name, hunks);
  }
  return diff;
}

}  // namespace hone
