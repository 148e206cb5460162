#include "agent/file_label.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kLongestLine = 400;

constexpr auto kEndings =
    std::to_array<std::string_view>({".cu", ".cuh", ".h", ".hpp", ".hh", ".hxx", ".cpp", ".cc", ".inl", ".inc", ".py",
                                     ".yaml", ".yml", ".md", ".txt", ".sh"});

// The words that may stand beside a name in a heading.
constexpr auto kHeadingWords = std::to_array<std::string_view>(
    {"file",    "filename", "filepath", "name",   "path", "title", "header", "new",      "main",    "the",
     "edit",    "edits",    "in",       "to",     "for",  "of",    "change", "changes",  "changed", "update",
     "updated", "modified", "replace",  "create", "add",  "full",  "whole",  "complete", "begin",   "cuda",
     "cpp",     "c++",      "cu",       "cuh",    "c",    "h",     "diff",   "text"});

std::vector<std::string> words_of(std::string_view line) {
  std::string plain = replace_all(replace_all(std::string(line), "/*", " "), "*/", " ");
  plain = replace_all(replace_all(plain, "//", " "), "\\_", "_");
  std::ranges::replace_if(plain, [](char c) { return contains("\t`*#\"'()[]{}<>:=,", std::string(1, c)); }, ' ');
  std::vector<std::string> words = split(plain, ' ');
  for (std::string& word : words) {
    if (word.ends_with('.')) word.pop_back();
    while (word.starts_with('_') && word.ends_with('_') && word.size() > 1) word = word.substr(1, word.size() - 2);
  }
  // Bullets, rules and a list's numbers say nothing.
  std::erase_if(words, [](const std::string& word) {
    return std::ranges::none_of(word, [](unsigned char letter) { return std::isalpha(letter) != 0; });
  });
  return words;
}

bool is_file_name(const std::string& word) {
  const auto ends = [&](std::string_view ending) { return word.size() > ending.size() && word.ends_with(ending); };
  return word.starts_with('/') || word.starts_with("../") || std::ranges::any_of(kEndings, ends);
}

}  // namespace

FileLabel label_of(std::string_view line) {
  if (line.size() > kLongestLine || contains(line, ";") || contains(line, "#include")) return {};
  std::vector<std::string> words = words_of(line);
  const auto name = std::ranges::find_if(words, is_file_name);
  if (name == words.end() || std::ranges::count_if(words, is_file_name) > 1) return {};
  FileLabel label{name->starts_with("./") ? name->substr(2) : *name};
  // What follows a name at the start of the line, after a dash, a colon or a bracket, describes the file.
  const size_t at = line.find(*name);
  const std::string_view rest = at == std::string_view::npos ? "" : line.substr(at + name->size());
  const std::string_view next = rest.substr(std::min(rest.find_first_not_of("`* "), rest.size()));
  const bool described =
      next.starts_with('(') || next.starts_with('-') || next.starts_with("—") || next.starts_with("–");
  words.erase(name, described ? words.end() : name + 1);
  label.certain = std::ranges::all_of(
      words, [](const std::string& word) { return std::ranges::count(kHeadingWords, lowercase(word)) > 0; });
  const size_t last = line.find_last_not_of("*_ \t");
  return label.certain || line[last] == ':' ? label : FileLabel();
}

FileLabel label_of_fence(std::string_view line) {
  return label_of(line.substr(std::min(line.find_first_not_of("`~ \t"), line.size())));
}

bool is_fence(std::string_view line) {
  line = trim(line);
  return line.starts_with("~~~") ||
         (line.starts_with("```") && line.find('`', line.find_first_not_of('`')) == std::string_view::npos);
}

}  // namespace hone
