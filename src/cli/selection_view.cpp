#include "cli/selection_view.h"

#include <fmt/core.h>
#include <algorithm>

#include "cli/terminal.h"
#include "support/text.h"

namespace hone::cli {

void say_selection(const KernelSelection& selection) {
  std::ranges::for_each(selection.remarks, say);
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [shape, origin, reason] : selection.passed_over)
    by_reason[reason].push_back(origin + (shape ? " at " + to_string(*shape) : ""));
  for (const auto& [reason, kernels] : by_reason) {
    say(fmt::format("Passed over {}{}: {}", kernels.size() > 1 ? "each of " : "", join(kernels, ", "), reason));
  }
}

Json passed_over_json(const KernelSelection& selection) {
  Json list = Json::array();
  for (const auto& [shape, origin, reason] : selection.passed_over) {
    list.push_back({{"shape", shape ? Json(to_string(*shape)) : Json()}, {"origin", origin}, {"reason", reason}});
  }
  return list;
}

}  // namespace hone::cli
