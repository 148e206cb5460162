#include "search/tuner.h"

#include <fmt/core.h>

#include <algorithm>

#include "search/proposer.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr int kContenders = 3;
constexpr double kReach = 1.3;  // a slower kernel is tuned early only if it is within this factor of the champion
constexpr size_t kMostChanges = 6;
constexpr int kDraws = 64;

// A champion of an earlier release may have more knobs than a kernel can have today.
std::vector<Knob> tunable_knobs(const Candidate& candidate) {
  try {
    return declared_knobs(candidate);
  } catch (const Fault&) {
    return {};
  }
}

}  // namespace

Tuner::Tuner(const Ledger& ledger, Bench bench, int64_t seed)
    : ledger_(ledger), bench_(std::move(bench)), random_(static_cast<uint64_t>(seed)) {}

std::optional<Proposal> Tuner::propose() {
  std::vector<Shape> draws;
  for (const BenchShape& entry : bench_.shapes)
    draws.insert(draws.end(), static_cast<size_t>(entry.weight), entry.shape);
  std::shuffle(draws.begin(), draws.end(), random_);
  while (!draws.empty()) {
    const Shape shape = draws.back();
    if (std::optional<Proposal> proposal = propose(shape)) return proposal;
    std::erase(draws, shape);
  }
  return std::nullopt;
}

std::optional<Proposal> Tuner::propose(const Shape& shape) {
  const std::vector<Champion> champions = ledger_.champions(bench_);
  const Champion* champion = champion_of(champions, shape);
  if (champion == nullptr) return std::nullopt;
  std::vector<Champion> near{*champion};
  std::vector<Champion> far;
  for (const Champion& other : ledger_.contenders(bench_.id, shape, kContenders)) {
    if (same_files(other.candidate, champion->candidate)) continue;
    (other.time < kReach * champion->time ? near : far).push_back(other);
  }
  for (const std::vector<Champion>* bases : {&near, &far}) {
    for (size_t changes = 1; changes <= kMostChanges; ++changes) {
      for (const Champion& base : *bases) {
        if (std::optional<Proposal> proposal = vary(base, changes)) return proposal;
      }
    }
  }
  return std::nullopt;
}

std::optional<Proposal> Tuner::propose(Champion base) {
  if (ledger_.dethronement_of(base.attempt)) return std::nullopt;
  for (const Champion& other : ledger_.contenders(bench_.id, base.shape, 2 * kContenders)) {
    if (same_files(other.candidate, base.candidate)) base = other;
  }
  std::optional<Proposal> proposal;
  for (size_t changes = 1; !proposal && changes <= kMostChanges; ++changes) proposal = vary(base, changes);
  return proposal;
}

std::optional<Proposal> Tuner::vary(const Champion& base, size_t changes) {
  const std::vector<Knob> knobs = tunable_knobs(base.candidate);
  if (knobs.size() < changes || ledger_.dethronement_of(base.attempt)) return std::nullopt;
  const KnobValues current = resolve_knobs(base.candidate);
  std::vector<std::pair<std::string, int64_t>> moves;
  for (const Knob& knob : knobs) {
    for (const int64_t value : knob.choices) {
      if (value != current.at(knob.name)) moves.emplace_back(knob.name, value);
    }
  }
  std::shuffle(moves.begin(), moves.end(), random_);

  // Single changes are listed in full. Combinations are sampled.
  const size_t draws = changes == 1 ? moves.size() : kDraws;
  for (size_t draw = 0; draw < draws; ++draw) {
    if (changes > 1) std::shuffle(moves.begin(), moves.end(), random_);
    KnobValues changed;
    for (size_t i = changes == 1 ? draw : 0; i < moves.size() && changed.size() < changes; ++i)
      changed.insert(moves[i]);
    if (changed.size() < changes) break;

    Candidate candidate{base.candidate.source, changed, base.candidate.headers};
    candidate.knobs.insert(current.begin(), current.end());
    if (!seen_.emplace(base.shape, fingerprint(candidate)).second) continue;
    if (ledger_.find_twin(bench_.id, candidate, base.shape)) continue;
    if (ledger_.has_timed_out(bench_.id, candidate, base.shape)) continue;
    std::vector<std::string> ideas;
    for (const auto& [name, value] : changed)
      ideas.push_back(fmt::format("{} {} -> {}", name, current.at(name), value));
    return Proposal{.proposer = to_string(Proposer::tuner),
                    .idea = join(ideas, ", "),
                    .parent = base.attempt,
                    .shape = base.shape,
                    .candidate = candidate};
  }
  return std::nullopt;
}

}  // namespace hone
