#include "cli/profile_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/terminal.h"

namespace hone::cli {
namespace {

std::string launches_text(const ShapeResult& result, bool emulated) {
  constexpr size_t kMostShown = 64;
  std::string text;
  for (const StepTime& step : result.steps) {
    if (step.each.size() < 2) continue;
    text += step.name + ":";
    for (size_t i = 0; i < std::min(step.each.size(), kMostShown); ++i) {
      text += fmt::format(" {:.1f}", step.each[i].time.count());
    }
    text += step.each.size() > kMostShown ? " ...\n" : "\n";
  }
  if (text.empty()) return "";
  return fmt::format("\neach call at {}, in µs{}\n{}", to_string(result.shape), emulated ? " (emulated)" : "", text);
}

std::string families_text(std::vector<CaseResult> cases) {
  std::ranges::sort(cases, std::greater(), &CaseResult::gate_use);
  Table table({"family", ">gate use", "residual", "case"});
  std::set<std::string> shown;
  for (const CaseResult& result : cases) {
    if (!shown.insert(result.input.family).second) continue;
    table.add({result.input.family, fmt::format("{:.2g}", result.gate_use()),
               std::ranges::max(result.residuals, {}, &Residual::share).name, to_string(result.input)});
  }
  return shown.size() > 1 ? "\n" + table.text() : "";
}

}  // namespace

std::string profile_text(const Verdict& verdict, bool emulated) {
  std::string text;
  for (const ShapeResult& result : verdict.shapes) text += launches_text(result, emulated);
  return text + families_text(verdict.cases);
}

}  // namespace hone::cli
