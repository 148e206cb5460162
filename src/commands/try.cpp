#include "commands/try.h"

#include <fmt/core.h>

#include "commands/session.h"
#include "problem/candidate_files.h"
#include "search/proposer.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone {
namespace {

Verdict verdict_on_code(const RunContext& context, const Attempt& attempt) {
  if (attempt.verdict.outcome != Outcome::duplicate) return attempt.verdict;
  const Ledger& ledger = context.ledger;
  const Proposal& proposal = attempt.proposal;
  for (const AttemptId same : ledger.attempts_with(context.bench.id, proposal.candidate)) {
    if (const std::optional<std::string> reason = ledger.dethronement_of(same))
      return {Outcome::wrong, fmt::format("#{} was dethroned: {}", number(same), *reason)};
  }
  const auto twin = ledger.find_twin(context.bench.id, proposal.candidate, proposal.shape, attempt.id);
  return twin ? ledger.attempt(*twin).verdict : attempt.verdict;
}

}  // namespace

Candidate read_kernel_to_try(Project& project, const fs::path& file) {
  Candidate candidate = read_candidate(file, project.problem());
  if (trim(candidate.source).empty())
    throw UsageError("{} is empty; kernels/qr/simple.cu shows what a candidate is", file.string());
  return candidate;
}

TryResult try_kernel(Project& project, const TryRequest& request) {
  check_knobs(request.candidate);
  Session session(project);
  const RunContext context = session.begin("try");

  // The candidate needs champions to race against, but should not turn out a duplicate of one that was just added.
  SeedPlan plan = session.seed_plan(request.shape);
  const std::string own = fingerprint(request.candidate);
  std::erase_if(plan.kernels, [&](const ShippedKernel& kernel) { return fingerprint(kernel.candidate) == own; });
  AttemptRecorder seed_recorder(context, request.on_seed);
  Seeder seeder(context, seed_recorder, std::move(plan));
  seeder.seed();

  AttemptRecorder recorder(context);
  const Attempt attempt = recorder.judge(recorder.enter({.proposer = to_string(Proposer::user),
                                                         .idea = without_secrets(normalize_text(request.idea)),
                                                         .shape = request.shape,
                                                         .candidate = request.candidate}));
  seeder.replace_dethroned();
  return {attempt, verdict_on_code(context, attempt)};
}

TryAloneResult try_alone(Project& project, const TryAloneRequest& request) {
  const auto with_knobs = [&](const KnobValues& knobs) {
    return Candidate{request.candidate.source, knobs, request.candidate.headers};
  };
  std::vector<std::optional<Shape>> shapes(request.shapes.begin(), request.shapes.end());
  if (shapes.empty()) shapes.emplace_back();
  const std::vector<KnobValues> settings = request.knobs.empty() ? std::vector{request.candidate.knobs} : request.knobs;
  for (const KnobValues& knobs : settings) check_knobs(with_knobs(knobs));
  TryAloneResult result;
  for (const std::optional<Shape>& shape : shapes) {
    for (const KnobValues& knobs : settings) result.variants.push_back({knobs, shape});
  }

  // The variants compile side by side, and take turns on the device.
  const std::unique_ptr<WorkerEvaluator> evaluator = project.open_evaluator();
  result.emulated = evaluator->device().emulated;
  parallel_for(result.variants.size(), core_count(), [&](size_t i) {
    Variant& variant = result.variants[i];
    variant.verdict = evaluator->replay(with_knobs(variant.knobs), variant.shape, request.gate);
  });
  return result;
}

}  // namespace hone
