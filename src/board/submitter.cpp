#include "board/submitter.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "core/banned_word.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/text.h"

namespace hone {
namespace {

using State = SubmissionState;

constexpr size_t kFileLimit = 1'000'000;
constexpr int kMostLostPolls = 6;

// From "batch: 20; n: 32; seed: 7".
std::optional<Shape> shape_of(const std::string& spec, const Contract& contract) {
  std::map<std::string, int64_t> values;
  for (const std::string& part : split(spec, ';')) {
    const std::vector<std::string> pair = split(part, ':');
    if (pair.size() == 2) values[std::string(trim(pair[0]))] = parse_integer(trim(pair[1])).value_or(0);
  }
  Shape shape;
  for (const std::string& dim : contract.dims) {
    if (values[dim] <= 0) return std::nullopt;
    shape.dims.push_back(values[dim]);
  }
  return shape;
}

std::optional<Micros> local_time(const Ledger& ledger, const Submission& submission, const BoardCase& entry) {
  const auto route = std::ranges::find(submission.routes, entry.shape, &SubmittedRoute::shape);
  if (route == submission.routes.end() || !route->attempt) return std::nullopt;
  std::optional<Micros> time;
  for (const CaseResult& result : ledger.attempt(*route->attempt).verdict.cases) {
    if (result.input.shape != entry.shape || !result.timing) continue;
    if (!time || contains(entry.spec, result.input.family)) time = result.timing->median;
  }
  return time;
}

}  // namespace

SubmissionFile make_submission_file(const Problem& problem, const std::string& accuracy,
                                    const std::vector<Route>& routes, const Destination& destination,
                                    const std::string& mode, const std::vector<Shape>& pinned) {
  if (destination.board.empty())
    throw UsageError("{} has no board: name one with --board, or under `board` in problem.yaml", problem.name);
  SubmissionFile outgoing{
      {.problem = problem.name, .accuracy = accuracy, .board = destination.board, .gpu = destination.gpu, .mode = mode},
      make_export(problem, accuracy, routes, destination, pinned)};
  if (outgoing.text.size() > kFileLimit) {
    throw UsageError("the export has {} bytes and the board takes {}: simplify the champions", outgoing.text.size(),
                     kFileLimit);
  }
  if (has_banned_word(outgoing.text))
    throw UsageError(R"(the export holds "stream", which the board refuses: rename what has it in {})", problem.name);
  if (!outgoing.text.starts_with(
          fmt::format("#!POPCORN leaderboard {}\n#!POPCORN gpu {}\n", destination.board, destination.gpu))) {
    throw Error("the export does not open with the directives for {} on the {}", destination.board, destination.gpu);
  }
  outgoing.submission.file_hash = content_hash({outgoing.text});
  for (const Route& route : routes) {
    outgoing.submission.routes.push_back(
        {route.shape, route.champion ? std::optional(route.champion->attempt) : std::nullopt, route.origin});
  }
  return outgoing;
}

Submitter::Submitter(Ledger& ledger, const Problem& problem, LeaderboardSettings settings, fs::path runs)
    : ledger_(ledger), problem_(problem), settings_(std::move(settings)), runs_(std::move(runs)) {}

FileLock Submitter::lock() const { return FileLock::await(runs_ / "locks/board"); }

Seconds Submitter::named_wait(const Submission& next) const {
  Seconds wait{};
  for (const Submission& earlier : ledger_.submissions()) {
    const bool same_quota =
        earlier.board == next.board && (earlier.mode == "leaderboard") == (next.mode == "leaderboard");
    if (same_quota) wait = std::max(wait, earlier.report.retry_after - earlier.report_age);
  }
  return wait;
}

std::vector<Submission> Submitter::sent_to(const std::string& board) const {
  std::vector<Submission> sent = ledger_.submissions(problem_.name);
  std::erase_if(
      sent, [&](const Submission& each) { return each.board != board || each.report.state == State::rate_limited; });
  return sent;
}

Submission Submitter::send(const SubmissionFile& outgoing) {
  Submission submission = outgoing.submission;
  for (Submission& earlier : sent_to(submission.board)) {
    if (!is_open(earlier.report.state)) continue;
    const bool same = earlier.file_hash == submission.file_hash && earlier.mode == submission.mode;
    spdlog::info("Following up {}, which has no verdict yet", earlier.file_name);
    follow(earlier);
    if (same && earlier.report.state != State::unsent) return earlier;
  }

  // The name is how an upload without an answer is found again. The board's profanity filter reads digits as letters,
  // and looks for whole words, so the hash and the number make one word that starts with neither.
  submission.file_name =
      fmt::format("hone_x{}n{}.py", submission.file_hash.substr(0, 8), ledger_.submissions().size() + 1);
  const fs::path file = fs::absolute(runs_ / "submissions" / submission.file_name);
  write_file(file, outgoing.text);
  submission.id = ledger_.add_submission(submission);
  BoardReport report = popcorn_.submit(submission, file, [&](const BoardReport& accepted) {
    record(submission, accepted);
    spdlog::info("The board has it as submission {}", accepted.remote_id.value_or(0));
  });
  if (report.remote_id && !is_open(report.state)) {
    const std::optional<BoardReport> exact = Popcorn::record(*report.remote_id);
    // The tool makes checks of its own on a ranked run, so a pass takes both.
    if (exact && !is_open(exact->state) && (exact->state != State::passed || report.state == State::passed)) {
      const std::optional<int64_t> id = report.remote_id;
      report = *exact;
      report.remote_id = id;
    }
  }
  record(submission, report);
  follow(submission);
  return submission;
}

void Submitter::follow(Submission& submission) {
  if (submission.report.state == State::sending) {
    std::optional<BoardReport> found = Popcorn::search(submission);
    if (found && found->state == State::unsent && !submission.report.detail.empty())
      found->detail = submission.report.detail;
    // Where the board cannot be asked, only a second command sends the file again.
    record(submission, found.value_or(BoardReport{State::inconclusive,
                                                  "the upload had no answer and the board cannot be asked: look at "
                                                  "`popcorn submissions list` before you submit again",
                                                  {},
                                                  submission.report.log}));
  }
  if (submission.report.state != State::accepted) return;
  const int64_t id = submission.report.remote_id.value_or(0);
  const Clock::time_point start = Clock::now();
  for (int lost = 0; lost < kMostLostPolls; pause_for(settings_.poll)) {
    std::optional<BoardReport> report = Popcorn::record(id);
    if (!report) report = popcorn_.listing(id);
    lost = report ? 0 : lost + 1;
    if (report && !is_open(report->state)) {
      report->remote_id = id;
      record(submission, *report);
      return;
    }
    if (Clock::now() - start >= settings_.patience) break;
  }
  submission.report.detail = fmt::format(
      "the board has submission {} and no verdict could be read: the same command follows it up, and sends nothing "
      "twice",
      id);
}

void Submitter::record(Submission& submission, BoardReport report) {
  for (BoardCase& entry : report.cases) {
    entry.shape = shape_of(entry.spec, problem_.contract);
    if (entry.shape && entry.mean) entry.local = local_time(ledger_, submission, entry);
  }
  ledger_.add_report(submission.id, report);
  submission.report = std::move(report);
}

}  // namespace hone
