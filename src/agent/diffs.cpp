#include "agent/diffs.h"

#include <algorithm>
#include <string>

#include "support/text.h"

namespace hone {

bool is_diff(const CodeBlock& block) {
  const std::vector<std::string> lines = split_lines(block.text);
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(lines, [&](const std::string& line) { return line.starts_with(start); });
  };
  const bool tagged = block.language == "diff" || block.language == "patch" || block.language == "udiff";
  return has("@@") || (has("- ") && has("+ ") && !contains(block.text, "/*")) || (tagged && (has("-") || has("+")));
}

std::vector<Edit> edits_of_diff(const CodeBlock& block) {
  const std::vector<std::string> lines = split_lines(block.text);
  std::vector<Edit> edits{{.file = block.label, .line = block.line}};
  const auto start_hunk = [&](FileLabel file) { edits.push_back({.file = std::move(file), .line = block.line}); };
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string& line = lines[i];
    if (line.starts_with("--- ") && i + 1 < lines.size() && lines[i + 1].starts_with("+++ ")) {
      const std::string name = lines[++i].substr(4);
      start_hunk(label_of(name.substr(0, name.find('\t')).substr(name.starts_with("b/") ? 2 : 0)));
    } else if (line.starts_with("@@") || line.starts_with("diff --git") || line.starts_with("*** ")) {
      start_hunk(line.starts_with("*** ") ? label_of(line) : edits.back().file);
    } else if (!line.starts_with('\\')) {
      const std::string text = line.substr(line.find_first_of("+- ") == 0 ? 1 : 0) + "\n";
      if (!line.starts_with('+')) edits.back().search += text;
      if (!line.starts_with('-')) edits.back().replacement += text;
    }
  }
  std::erase_if(edits, [](const Edit& edit) { return edit.search == edit.replacement; });
  return edits;
}

}  // namespace hone
