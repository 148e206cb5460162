#include "board/auto_submit.h"

#include "export/card_check.h"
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
      submitter_(ledger, problem, settings, runs) {
  if (destination_.board.empty())
    throw UsageError("{} has no board: set leaderboard.board, or `submit: off`", problem.name);
}

std::optional<Submission> AutoSubmitter::submit_if_due(Micros first_score) {
  const std::vector<Champion> champions = ledger_.champions(bench_);
  const std::optional<Micros> now = score(bench_, champions);
  if (bench_.emulated || !now) return std::nullopt;

  const FileLock lock = submitter_.lock();
  Micros before = first_score;
  for (const Submission& earlier : submitter_.sent_to(destination_.board)) {
    if (earlier.purpose == "evaluator") continue;
    if (earlier.age < settings_.spacing) return std::nullopt;
    const SubmissionState state = earlier.report.state;
    const bool counts = state != SubmissionState::unsent && state != SubmissionState::inconclusive;
    if (counts && earlier.bench == bench_.id && earlier.local_score) before = *earlier.local_score;
  }
  if (*now >= before || *now > before * (1 - settings_.min_gain)) return std::nullopt;
  if (submitter_.named_wait({.board = destination_.board, .mode = settings_.submit}) > Seconds(0)) return std::nullopt;

  std::vector<Route> routes = make_routes(problem_, bench_.accuracy, champions);
  std::erase_if(routes,
                [&](const Route& route) { return ledger_.find_failure(bench_.id, route.candidate).has_value(); });
  for (const Routing& routing :
       CardCheck(problem_, destination_.gpu, runs_ / "cache", {}).route(routes, shapes_of(problem_.benchmarks))) {
    if (!routing.route) throw Error("no kernel serves {} on the {}", to_string(routing.shape), destination_.gpu);
  }
  SubmissionFile outgoing = make_submission_file(problem_, bench_.accuracy, routes, destination_, settings_.submit);
  outgoing.submission.purpose = "automatic";
  outgoing.submission.bench = bench_.id;
  outgoing.submission.local_score = now;
  return submitter_.send(outgoing);
}

}  // namespace hone
