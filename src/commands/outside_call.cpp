#include "commands/outside_call.h"

#include <algorithm>

#include "search/model_proposer.h"
#include "search/profiler.h"
#include "support/error.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone {

Call add_outside_call(const RunContext& context, const SearchSettings& settings, const OutsideCall& wanted) {
  ModelProposer proposer(context, settings);
  const PromptLimit limit{settings.prompt_bytes, settings.prompt_bytes, "", wanted.audience};
  Call call = proposer.draft(limit, wanted.shape, wanted.may_advise);
  if (Profiler profiler(context); profiler.claim(call.turn) && profiler.read(call.turn)) proposer.revise(call, limit);
  call.model = without_secrets(normalize_text(wanted.name));
  call.id = context.ledger.add_call(call);
  return call;
}

void require_benchmark(const Bench& bench, const Shape& shape) {
  if (std::ranges::count(bench.shapes, shape, &BenchShape::shape) > 0) return;
  std::vector<std::string> known;
  for (const BenchShape& entry : bench.shapes) known.push_back(to_string(entry.shape));
  throw UsageError("{} is not timed on {}; these are: {}", to_string(shape), bench.device, join(known, ", "));
}

std::vector<std::string> choice_of_problem(std::vector<std::string> overrides) {
  std::erase_if(overrides, [](const std::string& assignment) {
    return !assignment.starts_with("problem=") && !assignment.starts_with("accuracy=");
  });
  return overrides;
}

}  // namespace hone
