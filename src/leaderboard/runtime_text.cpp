#include "leaderboard/runtime_text.h"

#include <map>
#include <set>
#include <vector>

#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kDocstring =
#include "leaderboard/runtime/__init__.py.inc"
    ;

constexpr const char* kLauncher =
#include "launcher/launcher.cpp.inc"
    ;

// Each uses only those before it.
std::vector<std::string> modules(bool for_board) {
  std::vector<std::string> texts{
#include "leaderboard/runtime/cuda.py.inc"
      ,
#include "leaderboard/runtime/cache.py.inc"
      ,
#include "leaderboard/runtime/schedule.py.inc"
      ,
#include "leaderboard/runtime/compiler.py.inc"
      ,
#include "leaderboard/runtime/solver.py.inc"
  };
  if (for_board) {
    texts.emplace_back(
#include "leaderboard/runtime/extension.py.inc"
    );
    texts.emplace_back(
#include "leaderboard/runtime/board.py.inc"
    );
  } else {
    texts.emplace_back(
#include "leaderboard/runtime/function.py.inc"
    );
  }
  return texts;
}

}  // namespace

std::string launcher_source() { return kLauncher; }

std::string runtime_text(bool for_board) {
  std::set<std::string> imports;
  std::map<std::string, std::set<std::string>> names;  // for each "from MODULE"
  std::string bodies;
  for (const std::string& module : modules(for_board)) {
    std::string body;
    for (const std::string& line : split_lines(module)) {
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
