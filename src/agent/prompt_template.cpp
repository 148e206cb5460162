#include "agent/prompt_template.h"

#include <regex>

#include "support/error.h"
#include "support/paths.h"

namespace hone {

using kainjow::mustache::data;
using kainjow::mustache::list;
using kainjow::mustache::mustache;
using kainjow::mustache::object;

std::string read_template(const std::string& name) {
  const fs::path own = fs::path("prompts") / name;
  const fs::path path = fs::exists(own) ? own : data_root() / own;
  const std::string text = read_text(path);
  const mustache parsed(text);
  if (!parsed.is_valid()) throw UsageError("{}: {}", path.string(), parsed.error_message());
  // The library keeps the line break after a section's tag that stands alone, which the standard drops.
  return std::regex_replace(text, std::regex(R"(^(\{\{[#^/]\w+\}\})\n)", std::regex::multiline), "$1");
}

std::string render_template(const std::string& text, const object& values) {
  object all = values;
  for (const auto& [name, value] : values) {
    if (value.is_string()) all.emplace("has_" + name, !value.string_value().empty());
    if (value.is_list()) all.emplace("has_" + name, !value.is_empty_list());
  }
  mustache page(text);
  page.set_custom_escape([](const std::string& raw) { return raw; });
  return page.render(data(all));
}

list file_values(const std::vector<PromptFile>& files) {
  list values;
  for (const PromptFile& file : files) {
    values.emplace_back(object{{"name", file.name},
                               {"text", file.text},
                               {"fence", file.fence()},
                               {"language", file.name.ends_with(".py") ? "python" : "cuda"},
                               {"read_only", file.read_only}});
  }
  return values;
}

}  // namespace hone
