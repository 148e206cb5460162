#include "search/seeder.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>

#include "search/proposer.h"
#include "support/parallel.h"

namespace hone {
namespace {

constexpr int kMostTimeouts = 2;  // the first may have been the machine's doing

}  // namespace

void Seeder::seed() {
  std::unique_lock lock(mutex_);
  seed_once();
  lock.unlock();
  replace_dethroned();  // one seed may have shown another to be wrong
}

void Seeder::replace_dethroned() {
  const std::lock_guard lock(mutex_);
  while (std::erase_if(seeded_, [&](AttemptId id) { return is_dethroned(id); }) > 0) seed_once();
}

void Seeder::seed_once() {
  const Ledger& ledger = context_.ledger;
  const FileLock turn = ledger.lock_for_seeding(context_.bench.id);
  for (const Attempt& left : ledger.summaries(ledger.unjudged(context_.run.id))) {
    if (comes_from(left.proposal, Proposer::seed)) recorder_.judge(left.id);
  }
  recheck_old_champions();
  for (const std::vector<Proposal>& round : rounds_of_earlier_champions()) judge_together(round);

  // Kernels for one shape each cannot meet, so they go together. The others take turns.
  std::vector<Proposal> specialised;
  std::vector<Proposal> general;
  for (const ShippedKernel& kernel : plan_.kernels) {
    if (context_.problem.blank && kernel.candidate == context_.problem.general.candidate) continue;
    const std::optional<Shape> shape = kernel.shape.dims.empty() ? std::nullopt : std::optional(kernel.shape);
    (shape ? specialised : general)
        .push_back({.proposer = to_string(Proposer::seed),
                    .idea = kernel.file,
                    .shape = shape,
                    .candidate = kernel.candidate});
  }
  judge_together(specialised);
  for (const Proposal& proposal : general) judge_together({proposal});
  plan_.retry_timeouts = false;
}

// A champion that falls leaves its shape to the one before it, which may be as old.
void Seeder::recheck_old_champions() {
  for (std::set<std::pair<AttemptId, Shape>> tried;;) {
    std::vector<Champion> due;
    for (const Champion& champion : context_.ledger.champions(context_.bench)) {
      seeded_.insert(champion.attempt);
      if (champion.needs_recheck && is_wanted(champion.shape) && tried.emplace(champion.attempt, champion.shape).second)
        due.push_back(champion);
    }
    if (due.empty()) return;
    parallel_for(due.size(), plan_.threads, [&](size_t i) { recheck(due[i]); });
  }
}

void Seeder::recheck(const Champion& champion) {
  const Verdict verdict = context_.evaluator.judge(champion.candidate, {.shape = champion.shape, .thorough = true}, {});
  const std::string who =
      fmt::format("#{}, which won {} under an earlier release,", number(champion.attempt), to_string(champion.shape));
  if (is_correct(verdict.outcome)) {
    context_.ledger.confirm(champion.attempt, champion.shape);
    spdlog::info("{} passes this release's gate", who);
  } else if (is_blameless(verdict.outcome) || verdict.outcome == Outcome::timeout ||
             verdict.outcome == Outcome::compile_error) {
    // A busy machine can bring these about. If they are the kernel's own, its first race ends its reign.
    spdlog::warn("{} could not be checked again: {}", who, verdict.detail);
  } else {
    context_.ledger.dethrone({champion.attempt, fmt::format("{}: {}", to_string(verdict.outcome), verdict.detail)});
    spdlog::warn("{} fails this release's gate and is dethroned: {}", who, verdict.detail);
  }
}

// A round has at most one for each shape. Those of the same device come first, and then the most recent.
std::vector<std::vector<Proposal>> Seeder::rounds_of_earlier_champions() const {
  const Ledger& ledger = context_.ledger;
  const Bench& bench = context_.bench;
  std::vector<Bench> others = ledger.benches(bench.problem);
  std::erase_if(others, [&](const Bench& other) {
    return other.id == bench.id || other.emulated != bench.emulated || other.accuracy != bench.accuracy;
  });
  std::ranges::stable_partition(others, [&](const Bench& other) { return other.device == bench.device; });

  const std::vector<Champion> own = ledger.champions(bench);
  std::vector<std::vector<Proposal>> rounds;
  std::map<Shape, std::set<std::string>> listed;
  for (const Bench& other : others) {
    for (const Champion& champion : ledger.champions(other)) {
      std::set<std::string>& rivals = listed[champion.shape];
      if (plan_.sparing && (!rivals.empty() || champion_of(own, champion.shape) != nullptr)) continue;
      if (!rivals.insert(fingerprint(champion.candidate)).second) continue;
      rounds.resize(std::max(rounds.size(), rivals.size()));
      rounds[rivals.size() - 1].push_back({.proposer = to_string(Proposer::seed),
                                           .idea = fmt::format("#{}, the champion on {} with {}, measured again",
                                                               number(champion.attempt), other.device, other.compiler),
                                           .parent = champion.attempt,
                                           .shape = champion.shape,
                                           .candidate = champion.candidate});
    }
  }
  return rounds;
}

void Seeder::judge_together(const std::vector<Proposal>& proposals) {
  parallel_for(proposals.size(), plan_.threads, [&](size_t i) { judge_if_due(proposals[i]); });
  for (const Champion& champion : context_.ledger.champions(context_.bench)) seeded_.insert(champion.attempt);
}

void Seeder::judge_if_due(Proposal proposal) {
  const Ledger& ledger = context_.ledger;
  if (!proposal.shape) proposal.shape = plan_.only;
  if (proposal.shape && !is_wanted(*proposal.shape)) return;
  const std::vector<AttemptId> earlier = ledger.attempts_with(context_.bench.id, proposal.candidate);
  if (std::ranges::any_of(earlier, [&](AttemptId id) { return is_dethroned(id); })) return;

  if (!ledger.find_twin(context_.bench.id, proposal.candidate, proposal.shape)) {
    if (!has_timed_out_for_good(proposal, earlier)) recorder_.judge(recorder_.enter(proposal));
    return;
  }
  for (const Shape& shape : lost_to_dethroned(earlier)) {
    if (proposal.shape.value_or(shape) != shape) continue;
    Proposal rematch = proposal;
    rematch.shape = shape;
    recorder_.judge(recorder_.enter(rematch));
  }
}

// The user may have raised the limit since, so a kernel gets another try where there is nothing else to start from.
bool Seeder::has_timed_out_for_good(const Proposal& proposal, const std::vector<AttemptId>& earlier) const {
  const Bench& bench = context_.bench;
  const auto timeouts = std::ranges::count_if(context_.ledger.summaries(earlier), [&](const Attempt& attempt) {
    const std::optional<Shape>& shape = attempt.proposal.shape;
    return attempt.verdict.outcome == Outcome::timeout && (!shape || shape == proposal.shape);
  });
  if (timeouts < kMostTimeouts) return false;
  if (!plan_.retry_timeouts) return true;
  const std::vector<Champion> champions = context_.ledger.champions(bench);
  return proposal.shape ? champion_of(champions, *proposal.shape) != nullptr : champions.size() == bench.shapes.size();
}

// The shapes at which the last of these attempts was beaten by a champion that has proved wrong since.
std::set<Shape> Seeder::lost_to_dethroned(const std::vector<AttemptId>& attempts) const {
  std::set<Shape> shapes;
  for (const AttemptId id : attempts) {
    const Attempt attempt = context_.ledger.attempt(id);
    const Outcome outcome = attempt.verdict.outcome;
    if (is_blameless(outcome) || outcome == Outcome::duplicate) continue;
    if (attempt.proposal.shape) shapes.erase(*attempt.proposal.shape);
    for (const ShapeResult& result : attempt.verdict.shapes) {
      shapes.erase(result.shape);
      if (is_correct(outcome) && !result.promoted && result.rival && is_dethroned(*result.rival))
        shapes.insert(result.shape);
    }
  }
  return shapes;
}

bool Seeder::is_wanted(const Shape& shape) const {
  return plan_.only.value_or(shape) == shape &&
         std::ranges::count(context_.bench.shapes, shape, &BenchShape::shape) > 0;
}

bool Seeder::is_dethroned(AttemptId attempt) const { return context_.ledger.dethronement_of(attempt).has_value(); }

}  // namespace hone
