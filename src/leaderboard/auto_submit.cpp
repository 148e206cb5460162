#include "leaderboard/auto_submit.h"

#include "leaderboard/card_check.h"
#include "support/error.h"

namespace hone {

AutoSubmitter::AutoSubmitter(Ledger& ledger, const Problem& problem, Bench bench, const LeaderboardSettings& settings,
                             const fs::path& runs)
    : ledger_(ledger),
      problem_(problem),
      bench_(std::move(bench)),
      settings_(settings),
      runs_(runs),
      destination_(destination_of(problem, settings)),
      courier_(ledger, problem, settings, runs) {
  if (destination_.board.empty())
    throw UsageError("{} has no board: set leaderboard.board, or `submit: off`", problem.name);
}

std::optional<Submission> AutoSubmitter::submit_if_due(Micros first_score) {
  const std::vector<Champion> champions = ledger_.champions(bench_);
  const std::optional<Micros> now = score(bench_, champions);
  if (bench_.emulated || !now) return std::nullopt;

  const FileLock turn = courier_.take_turn();
  Micros before = first_score;
  for (const Submission& earlier : courier_.sent_to(destination_.board)) {
    if (earlier.purpose == "evaluator") continue;
    if (earlier.age < settings_.spacing) return std::nullopt;
    const SubmissionState state = earlier.report.state;
    const bool counts = state != SubmissionState::unsent && state != SubmissionState::inconclusive;
    if (counts && earlier.bench == bench_.id && earlier.local_score) before = *earlier.local_score;
  }
  if (*now >= before || *now > before * (1 - settings_.min_gain)) return std::nullopt;
  if (courier_.named_wait({.board = destination_.board, .mode = settings_.submit}) > Seconds(0)) return std::nullopt;

  const std::vector<Route> routes = make_routes(problem_, bench_.accuracy, champions);
  for (const Routing& routing :
       CardCheck(problem_, destination_.gpu, runs_ / "cache", {}).route(routes, shapes_of(problem_.benchmarks))) {
    if (!routing.route) throw Error("no kernel serves {} on the {}", to_string(routing.shape), destination_.gpu);
  }
  Parcel parcel = make_parcel(problem_, bench_.accuracy, routes, destination_, settings_.submit);
  parcel.submission.purpose = "automatic";
  parcel.submission.bench = bench_.id;
  parcel.submission.local_score = now;
  return courier_.deliver(parcel);
}

}  // namespace hone
