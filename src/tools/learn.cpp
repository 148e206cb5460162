#include <fmt/format.h>

#include <algorithm>

#include "support/error.h"
#include "support/text.h"
#include "tools/tools.h"

namespace hone::tools {
namespace {

constexpr size_t kLessonLimit = 500;

// The model chooses the calls, and hone quotes them, so a lesson cannot bring figures of its own.
std::vector<std::string> evidence_for(const ToolInput& input) {
  std::vector<Episode::Step> measured = input.episode.steps();
  std::erase_if(measured,
                [&](const Episode::Step& step) { return step.number >= input.call || step.result->summary.empty(); });
  if (measured.empty()) throw UsageError("a lesson needs a measurement: call check, time or profile first");
  std::vector<std::string> named;
  for (const char* name : {"before", "after"}) {
    const int64_t call = input.arguments.integer(name).value_or(0);
    if (call == 0) continue;
    const auto step = std::ranges::find(measured, call, &Episode::Step::number);
    if (step == measured.end()) throw UsageError("call {} measured nothing", call);
    named.push_back(step->result->summary);
  }
  if (!named.empty()) return named;
  if (measured.size() > 1) named.push_back(measured[measured.size() - 2].result->summary);
  named.push_back(measured.back().result->summary);
  return named;
}

}  // namespace

ToolResult learn(const ToolInput& input) {
  const std::string text = replace_all(input.arguments.word("lesson"), "\n", " ");
  if (text.size() > kLessonLimit) throw UsageError("a lesson can have {} bytes", kLessonLimit);
  const std::string evidence = join(evidence_for(input), "; then ");
  input.context.ledger.add_lesson({.episode = input.episode.id, .text = text, .evidence = evidence});
  return {.text = "Recorded, with this measurement: " + evidence};
}

}  // namespace hone::tools
