#include "web/data.h"

#include <algorithm>
#include <cmath>

#include "problem/folder.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::web {
namespace {

constexpr size_t kMostPoints = 1500, kMostSubmissions = 20;
constexpr int64_t kMostNearMisses = 5;

Json milestone_json(const Milestone& at) {
  return {{"id", number(at.attempt)}, {"attempts", at.attempts}, {"seconds", at.time.count()}, {"usd", at.usd}};
}

// The score after each promoted attempt, over the shapes that have a champion by now. A long climb keeps its largest
// steps. A gain is that of the paired race, since two recorded times may come from different hours.
Json climb_json(Bench bench, const Tally& tally) {
  std::erase_if(bench.shapes, [&](const BenchShape& entry) {
    return std::ranges::count(tally.promotions, entry.shape, &Promotion::shape) == 0;
  });
  struct Point {
    const Promotion* step;
    double score, gain;
  };
  std::vector<Point> points;
  std::vector<Champion> champions;
  double cases = 0;
  for (const BenchShape& entry : bench.shapes) cases += entry.weight;
  for (const Promotion& step : tally.promotions) {
    const auto scored = std::ranges::find(bench.shapes, step.shape, &BenchShape::shape);
    double gain = scored == bench.shapes.end() ? 1 : std::pow(step.speedup.value_or(1), scored->weight / cases);
    std::erase_if(champions, [&](const Champion& champion) { return champion.shape == step.shape; });
    champions.push_back({.shape = step.shape, .time = step.time});
    const std::optional<Micros> now = score(bench, champions);
    if (!now) continue;
    if (!points.empty() && points.back().step->at.attempt == step.at.attempt) {
      gain *= points.back().gain;
      points.pop_back();
    }
    points.push_back({&step, now->count(), points.empty() ? 1 : gain});
  }
  std::vector<double> gains;
  std::ranges::transform(points, std::back_inserter(gains), &Point::gain);
  std::ranges::sort(gains, std::greater());
  const double least = gains.size() > kMostPoints ? gains[kMostPoints] : 0;

  Json list = Json::array();
  for (const Point& point : points) {
    if (point.gain <= least && &point != &points.front() && &point != &points.back()) continue;
    Json& entry = list.emplace_back(milestone_json(point.step->at));
    entry.update({{"score_us", point.score},
                  {"gain", point.gain},
                  {"idea", clip(point.step->idea, 300)},
                  {"proposer", point.step->proposer}});
  }
  return list;
}

std::vector<Reference> references_for(const Bench& bench) {
  try {
    std::vector<Reference> references = load_problem(find_problem(bench.problem)).references;
    std::erase_if(references,
                  [&](const Reference& other) { return bench.emulated || !contains(bench.device, other.device); });
    return references;
  } catch (const Error&) {
    return {};  // a ledger can be read without its problem
  }
}

Json shapes_json(const Ledger& ledger, const Bench& bench, const Tally& tally) {
  const std::vector<Reference> references = references_for(bench);
  Json list = Json::array();
  for (const BenchShape& entry : bench.shapes) {
    Json row{{"shape", to_string(entry.shape)},
             {"weight", entry.weight},
             {"floor_us", entry.floor.count()},
             {"references", Json::object()}};
    bool climbing = false;
    double gain = 1;
    for (const Promotion& step : tally.promotions) {
      if (step.shape != entry.shape) continue;
      climbing = climbing || step.proposer != "seed";
      if (!climbing || !row.contains("start_us")) row["start_us"] = step.time.count();
      if (climbing) gain *= step.speedup.value_or(1);
      row.update({{"gain", gain},
                  {"id", number(step.at.attempt)},
                  {"us", step.time.count()},
                  {"error", json_or_null(step.error, std::identity())},
                  {"idea", clip(step.idea, 300)}});
    }
    if (row.contains("id")) {
      const AttemptId design = ledger.design_of(row["id"].get<AttemptId>());
      row.update(
          {{"design", number(design)}, {"design_idea", clip(ledger.summaries({design}).at(0).proposal.idea, 300)}});
    }
    for (const Reference& other : references) {
      if (other.times.contains(entry.shape)) row["references"][other.name] = other.times.at(entry.shape).count();
    }
    for (const auto& [name, time] : entry.baselines) {
      row["references"][name] = time.count();
      if (row.contains("us") && row["us"] > time.count()) row["slower_than"].push_back(name);
    }
    list.push_back(row);
  }
  return list;
}

// Correct attempts that came closest to a champion, the closest first.
Json near_misses_json(const Ledger& ledger, BenchId bench) {
  Json rows = rows_json(ledger, ledger
                                    .search({.bench = bench,
                                             .outcome = Outcome::not_faster,
                                             .order = Search::Order::speedup,
                                             .limit = kMostNearMisses})
                                    .ids);
  std::erase_if(rows.get_ref<Json::array_t&>(),
                [](const Json& row) { return !row["speedup"].is_number() || row["speedup"] < kNearMiss; });
  return rows;
}

// The bench before this one at the same problem and tier, whose champions and ideas it started from.
Json predecessor_json(const Ledger& ledger, const Bench& bench) {
  for (const Bench& other : ledger.benches(bench.problem)) {
    if (other.id >= bench.id || other.accuracy != bench.accuracy || other.emulated != bench.emulated) continue;
    return {{"id", number(other.id)}, {"change", describe_change(other, bench)}};
  }
  return nullptr;
}

Json run_json(const Ledger& ledger, RunId id) {
  const Run run = ledger.run(id);
  const Pulse pulse = ledger.pulse(id).value_or(Pulse());
  return {{"id", number(id)},
          {"bench", number(run.bench)},
          {"live", ledger.is_live(id)},
          {"ended", pulse.ended},
          {"doing", pulse.doing},
          {"seconds", pulse.time.count()},
          {"budget_seconds", json_or_null(run.budget.time, [](Seconds time) { return time.count(); })}};
}

}  // namespace

Json state_json(const Ledger& ledger) {
  Json runs = Json::array();
  for (const RunId id : ledger.latest_loops(16)) runs.push_back(run_json(ledger, id));
  return {{"revision", ledger.revision()}, {"runs", runs}};
}

Json overview_json(const Ledger& ledger, std::optional<BenchId> bench_id) {
  const std::vector<BenchId> ids = ledger.bench_ids();
  Json out{{"benches", Json::array()}};
  for (const BenchId id : ids) out["benches"].emplace_back(bench_json(ledger.bench(id)))["id"] = number(id);
  if (bench_id && std::ranges::count(ids, *bench_id) == 0) throw UsageError("there is no bench {}", number(*bench_id));
  if (ids.empty()) return out;

  const Bench bench = ledger.bench(bench_id.value_or(ids.front()));
  const Tally tally = ledger.tally(bench.id);
  out.update(bench_json(bench));
  out.update({{"id", number(bench.id)},
              {"end", milestone_json(tally.end)},
              {"climb", climb_json(bench, tally)},
              {"shapes", shapes_json(ledger, bench, tally)},
              {"near_misses", near_misses_json(ledger, bench.id)},
              {"predecessor", predecessor_json(ledger, bench)},
              {"outcomes", tally.outcomes},
              {"models", Json::array()},
              {"submissions", Json::array()}});
  for (const ModelSpend& spend : tally.models) {
    out["models"].push_back({{"model", spend.model},
                             {"calls", spend.calls},
                             {"tokens", usage_json(spend.usage)},
                             {"usd", spend.usage.usd},
                             {"unpriced_calls", spend.usage.unpriced_calls}});
  }
  const std::vector<Submission> sent = ledger.submissions(bench.problem);
  for (auto each = sent.rbegin(); each != sent.rend() && out["submissions"].size() < kMostSubmissions; ++each) {
    out["submissions"].push_back(submission_json(*each));
  }
  return out;
}

Json rows_json(const Ledger& ledger, const std::vector<AttemptId>& ids) {
  const std::vector<Attempt> attempts = ledger.summaries(ids);
  const std::vector<Standing> standings = ledger.standings(ids);
  Json rows = Json::array();
  for (size_t i = 0; i < attempts.size(); ++i) {
    Json& row = rows.emplace_back(summary_json(attempts[i]));
    row["bench"] = number(attempts[i].bench);
    row["children"] = standings[i].children;
    row["us"] = json_or_null(standings[i].time, [](Micros time) { return time.count(); });
    row["error"] = json_or_null(standings[i].error, std::identity());
    row["speedup"] = json_or_null(standings[i].speedup, std::identity());
  }
  return rows;
}

Json page_json(const Ledger& ledger, AttemptId id) {
  const Attempt attempt = ledger.attempt(id);
  Json out = rows_json(ledger, {id}).at(0);
  out.update(attempt_json(attempt, ledger));
  for (size_t i = 0; i < attempt.verdict.shapes.size(); ++i) {
    const std::vector<StepTime>& steps = attempt.verdict.shapes[i].steps;
    std::map<int, Json> calls;  // in the plan's order: which step, and how long
    for (size_t step = 0; step < steps.size(); ++step) {
      for (const StepTime::Call& call : steps[step].each) calls[call.index] = Json::array({step, call.time.count()});
    }
    Json& timeline = out["shapes"][i]["timeline"] = Json::array();
    for (const auto& [index, call] : calls) timeline.push_back(call);
    for (size_t step = 0; step < steps.size(); ++step) {  // those whose calls were too many to keep
      if (steps[step].each.empty()) timeline.push_back(Json::array({step, steps[step].total.count()}));
    }
  }
  return out;
}

}  // namespace hone::web
