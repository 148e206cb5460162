#include "leaderboard/runtime_text.h"

#include <array>
#include <map>
#include <set>

#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kDocstring =
#include "leaderboard/runtime/__init__.py.inc"
    ;

// Each uses only those before it.
constexpr std::array kModules{
#include "leaderboard/runtime/cuda.py.inc"
    ,
#include "leaderboard/runtime/schedule.py.inc"
    ,
#include "leaderboard/runtime/compiler.py.inc"
    ,
#include "leaderboard/runtime/solver.py.inc"
    ,
#include "leaderboard/runtime/function.py.inc"
};

}  // namespace

std::string runtime_text(bool with_function) {
  std::set<std::string> imports;
  std::map<std::string, std::set<std::string>> names;  // for each "from MODULE"
  std::string bodies;
  for (size_t i = 0; i < kModules.size() - (with_function ? 0 : 1); ++i) {
    std::string body;
    for (const std::string& line : split_lines(kModules.at(i))) {
      if (line.starts_with("import ")) {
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
  std::string text = std::string(kDocstring) + "\n" + join({imports.begin(), imports.end()}, "\n") + "\n";
  for (const auto& [module, list] : names) text += module + " import " + join({list.begin(), list.end()}, ", ") + "\n";
  return text + bodies;
}

}  // namespace hone
