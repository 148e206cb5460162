#include "export/runtime_text.h"

#include <map>
#include <set>
#include <vector>

#include "export/python_text.h"
#include "problem/importer.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kLauncher =
#include "export/launcher/launcher.cpp.inc"
    ;

// Each uses only those before it.
std::vector<std::string> modules(bool for_board, bool for_module) {
  const std::string last = for_board    ? "extension board"
                           : for_module ? "arguments function trace drop_in"
                                        : "arguments function";
  std::vector<std::string> texts;
  for (const std::string& name :
       split("plan_format cuda cache plan contract checks schedule nvrtc compiler router solver " + last, ' '))
    texts.push_back(runtime_module(name));
  return texts;
}

}  // namespace

std::string runtime_module(const std::string& name) {
  static const std::map<std::string, const char*> kTexts{
#include "export/runtime.inc"
  };
  if (name == "trace" || name == "drop_in") return importer_module(name);
  return name == "plan_format" ? python_plan_format() : kTexts.at(name);
}

std::string launcher_source() { return kLauncher; }

std::string runtime_text(bool for_board, bool for_module) {
  std::set<std::string> imports;
  std::map<std::string, std::set<std::string>> names;  // for each "from MODULE"
  std::string bodies;
  for (const std::string& module : modules(for_board, for_module)) {
    std::string body;
    bool in_import = false;  // within the parentheses of an import from another of the modules
    for (const std::string& line : split_lines(module)) {
      if (in_import || (line.starts_with("from .") && line.ends_with('('))) {
        in_import = line != ")";
      } else if (line.starts_with("import ")) {
        imports.insert(line);
      } else if (line.starts_with("from ") && !line.starts_with("from .")) {
        const size_t word = line.find(" import ");
        for (const std::string& name : split(line.substr(word + 8), ','))
          names[line.substr(0, word)].emplace(trim(name));
      } else if (!line.starts_with("from .") && !line.starts_with(R"(""")")) {
        body += line + "\n";
      }
    }
    bodies += "\n\n" + std::string(trim(body)) + "\n";
  }
  std::string text = runtime_module("__init__") + "\n" + join({imports.begin(), imports.end()}, "\n") + "\n";
  for (const auto& [module, list] : names) text += module + " import " + join({list.begin(), list.end()}, ", ") + "\n";
  return text + bodies;
}

}  // namespace hone
