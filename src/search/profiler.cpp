#include "search/profiler.h"

#include <algorithm>

namespace hone {

bool Profiler::claim(const Turn& turn) {
  // A repair is about a failure, and until it is recorded another lane would choose it too.
  if (turn.move == Move::repair || !turn.parent || context_.bench.emulated) return false;
  if (context_.ledger.counters(*turn.parent, turn.shape)) return false;
  const std::lock_guard lock(mutex_);
  return claimed_.emplace(*turn.parent, turn.shape).second;
}

bool Profiler::read(const Turn& turn) {
  const Attempt attempt = context_.ledger.attempt(turn.parent.value());
  const auto timed = std::ranges::find(attempt.verdict.shapes, turn.shape, &ShapeResult::shape);
  if (timed == attempt.verdict.shapes.end()) return false;
  std::vector<StepTime> launches = timed->steps;
  std::erase_if(launches, [&](const StepTime& step) {
    return std::ranges::count(attempt.verdict.kernels, step.name, &KernelUsage::name) == 0;
  });
  if (launches.empty()) return false;
  const std::string& slowest = std::ranges::max_element(launches, {}, &StepTime::total)->name;
  const std::string text = context_.evaluator.counters(attempt.proposal.candidate, turn.shape, slowest);
  if (!text.empty()) context_.ledger.add_counters(attempt.id, turn.shape, text);
  return !text.empty();
}

}  // namespace hone
