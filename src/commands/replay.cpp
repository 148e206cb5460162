#include "commands/replay.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "commands/adopt_attempt.h"
#include "core/includes.h"
#include "support/parallel.h"

namespace hone {
namespace {

std::vector<Route> routes_of(const Attempt& attempt) {
  const Candidate& candidate = attempt.proposal.candidate;
  const std::string origin = fmt::format("attempt {}", number(attempt.id));
  std::vector<Route> routes;
  for (const ShapeResult& result : attempt.verdict.shapes) {
    routes.push_back(
        {result.shape, candidate, origin, Champion{result.shape, attempt.id, candidate, result.time, result.error}});
  }
  if (routes.empty()) routes.push_back({attempt.proposal.shape, candidate, origin});
  return routes;
}

std::vector<Route> champion_routes(const Problem& problem, const Bench& here, std::vector<Champion> champions) {
  std::erase_if(champions,
                [&](const Champion& champion) { return !problem.contract.objection(champion.shape).empty(); });
  for (Champion& champion : champions) champion.candidate = with_headers(champion.candidate, problem.headers);
  return make_routes(problem, here.accuracy, champions);
}

// The champions are replayed at this device's shapes, and one attempt at those that it was judged on.
std::vector<std::optional<Shape>> shapes_to_replay(const Bench& bench, const std::vector<Route>& routes,
                                                   bool one_attempt, bool same_device) {
  std::vector<std::optional<Shape>> shapes;
  for (const BenchShape& entry : bench.shapes) {
    const bool own = std::ranges::count(routes, std::optional(entry.shape), &Route::shape) > 0;
    if (own || !one_attempt || !routes.back().shape) shapes.emplace_back(entry.shape);
  }
  if (shapes.empty()) shapes.push_back(same_device ? routes[0].shape : std::nullopt);
  return shapes;
}

// As in the export, a kernel that declines or was made for another card gives way to the next.
Replayed replay_at(WorkerEvaluator& evaluator, const std::vector<Route>& order, const std::optional<Shape>& shape,
                   bool same_device) {
  for (size_t i = 0;; ++i) {
    Replayed replayed{order[i], evaluator.replay(order[i].candidate, shape)};
    if (replayed.route.shape != shape) replayed.route.champion.reset();
    replayed.route.shape = shape;
    const Verdict& verdict = replayed.verdict;
    const bool unfit = verdict.outcome == Outcome::bad_plan || verdict.outcome == Outcome::compile_error ||
                       (verdict.outcome == Outcome::inconclusive && evaluator.device().emulated);
    if (!unfit || i + 1 == order.size() || (replayed.route.champion && same_device)) return replayed;
    if (!verdict.declined)
      spdlog::warn("at {} hone passes over {}: {}", to_string(*shape), order[i].origin, verdict.detail);
  }
}

}  // namespace

std::optional<ShapeResult> Replayed::timing() const {
  return is_correct(verdict.outcome) && !verdict.shapes.empty() ? std::optional(verdict.shapes[0]) : std::nullopt;
}

bool ReplayResult::passed() const {
  return std::ranges::all_of(replays, [](const Replayed& one) { return is_correct(one.verdict.outcome); });
}

ReplayResult replay(Project& project, const ReplayRequest& request) {
  const std::unique_ptr<Ledger> ledger = project.read_ledger();
  std::optional<Attempt> attempt;
  if (request.attempt) attempt = adopt_attempt(project, *ledger, *request.attempt, false);
  const Problem& problem = project.problem();
  ledger->adopt_earlier_records(problem);
  const std::unique_ptr<WorkerEvaluator> evaluator = project.open_evaluator();
  ReplayResult result{evaluator->bench()};
  const Bench& here = result.bench;
  spdlog::info("Replaying {}", bench_line(here));

  const std::optional<Bench> recorded =
      attempt ? ledger->bench(attempt->bench) : project.latest_bench(*ledger, here.emulated, here.device);
  const bool same_device = recorded && recorded->device == here.device;
  const bool comparable = same_device && recorded->version == here.version && recorded->accuracy == here.accuracy;
  if (recorded && !comparable) result.change = describe_change(*recorded, here);
  const std::vector<Route> routes =
      attempt ? routes_of(*attempt)
              : champion_routes(problem, here, recorded ? ledger->champions(*recorded) : std::vector<Champion>());
  const std::vector<std::optional<Shape>> shapes = shapes_to_replay(here, routes, attempt.has_value(), same_device);
  result.replays.resize(shapes.size());
  parallel_for(shapes.size(), core_count(), [&](size_t i) {
    std::vector<Route> order = shapes[i] ? nearest_first(problem, routes, *shapes[i]) : routes;
    if (attempt) order.resize(1);
    result.replays[i] = replay_at(*evaluator, order, shapes[i], same_device);
    if (!comparable) result.replays[i].route.champion.reset();
  });

  std::vector<Champion> measured;
  for (const Replayed& one : result.replays) {
    if (const std::optional<ShapeResult> now = one.timing())
      measured.push_back({.shape = now->shape, .time = now->time, .error = now->error});
  }
  result.score = score(here, measured);
  result.error = worst_error(measured);
  return result;
}

}  // namespace hone
