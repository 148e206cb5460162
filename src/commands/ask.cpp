#include "commands/ask.h"

#include <algorithm>

#include "commands/session.h"
#include "search/model_proposer.h"
#include "search/profiler.h"
#include "support/error.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone {
namespace {

void require_benchmark(const Bench& bench, const Shape& shape) {
  if (std::ranges::count(bench.shapes, shape, &BenchShape::shape) > 0) return;
  std::vector<std::string> known;
  for (const BenchShape& entry : bench.shapes) known.push_back(to_string(entry.shape));
  throw UsageError("{} is not timed on {}; these are: {}", to_string(shape), bench.device, join(known, ", "));
}

// tell() finds the problem by these.
std::vector<std::string> choice_of_problem(std::vector<std::string> overrides) {
  std::erase_if(overrides, [](const std::string& assignment) {
    return !assignment.starts_with("problem=") && !assignment.starts_with("accuracy=");
  });
  return overrides;
}

}  // namespace

AskResult ask(Project& project, const AskRequest& request) {
  Session session(project);
  if (request.shape) require_benchmark(session.bench(), *request.shape);
  const RunContext context = session.begin("ask", choice_of_problem(project.overrides()));
  const SearchSettings& settings = project.settings().search;
  ModelProposer proposer(context, settings);
  AttemptRecorder recorder(context, request.on_seed);
  Seeder(context, recorder, session.seed_plan(request.shape)).seed();

  const PromptLimit limit{settings.prompt_bytes, settings.prompt_bytes};
  Call call = proposer.draft(limit, request.shape);
  if (Profiler profiler(context); profiler.claim(call.turn) && profiler.read(call.turn)) proposer.revise(call, limit);
  call.model = without_secrets(normalize_text(request.name));
  call.id = context.ledger.add_call(call);
  return {call};
}

}  // namespace hone
