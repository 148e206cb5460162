#include "board/board_queue.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "support/error.h"

namespace hone {
namespace {

using State = SubmissionState;

constexpr Seconds kHour{3600}, kLongestGathering{120};
constexpr int kMostTries = 3;  // of a file that does not arrive

}  // namespace

BoardQueue::BoardQueue(Ledger& ledger, const Problem& problem, const Settings& settings, const fs::path& runs)
    : problem_(problem),
      settings_(settings),
      destination_(destination_of(problem, settings.leaderboard)),
      submitter_(ledger, problem, settings.leaderboard, runs) {}

std::shared_ptr<void> BoardQueue::announce() {
  const std::lock_guard lock(mutex_);
  ++announced_;
  return {nullptr, [this](void*) {
            const std::lock_guard again(mutex_);
            --announced_;
            changed_.notify_all();
          }};
}

std::vector<BoardQueue::Entry> BoardQueue::measure(std::vector<Entry> entries, std::shared_ptr<void> announcement) {
  std::vector<std::shared_ptr<Entry>> own;
  for (Entry& entry : entries) own.push_back(std::make_shared<Entry>(std::move(entry)));
  std::unique_lock lock(mutex_);
  waiting_.insert(waiting_.end(), own.begin(), own.end());
  lock.unlock();
  announcement.reset();

  for (lock.lock(); !std::ranges::all_of(own, &Entry::settled);) {
    throw_if_stopped();
    if (submitting_) {
      changed_.wait_for(lock, Seconds(0.1));
      continue;
    }
    submitting_ = true;  // and stays so after an exception, which ends the run
    lock.unlock();
    submit_once();
    lock.lock();
    submitting_ = false;
    changed_.notify_all();
  }
  std::ranges::transform(own, entries.begin(), [](const std::shared_ptr<Entry>& entry) { return *entry; });
  return entries;
}

Seconds BoardQueue::wait_for_quota() const {
  std::vector<Seconds> ages;
  for (const Submission& earlier : submitter_.sent_to(destination_.board)) {
    if (is_open(earlier.report.state) && earlier.age < kHour) continue;  // following it up costs no call
    if (earlier.mode != "leaderboard" && earlier.report.remote_id && earlier.age < kHour) ages.push_back(earlier.age);
  }
  const auto allowed = static_cast<size_t>(settings_.leaderboard.calls_per_hour);
  const Seconds own = ages.size() < allowed ? Seconds(0) : kHour - ages[ages.size() - allowed];
  return std::max(own, submitter_.named_wait({.board = destination_.board, .mode = "benchmark"}));
}

// The oldest entry of each shape. Only the submitting thread takes entries out, so the pointers stay valid.
std::vector<BoardQueue::Entry*> BoardQueue::choose() {
  std::unique_lock lock(mutex_);
  for (const Clock::time_point start = Clock::now(); Clock::now() - start < kLongestGathering; throw_if_stopped()) {
    if (!changed_.wait_for(lock, Seconds(0.3), [&] { return announced_ > 0; })) break;
    changed_.wait_for(lock, Seconds(0.1));
  }
  waiting_.remove_if([](const std::shared_ptr<Entry>& entry) { return entry->settled(); });
  std::vector<Entry*> chosen;
  for (const std::shared_ptr<Entry>& entry : waiting_) {
    if (entry->alone && chosen.empty()) return {entry.get()};
    if (!entry->alone && std::ranges::count(chosen, entry->shape, &Entry::shape) == 0) chosen.push_back(entry.get());
  }
  std::ranges::sort(chosen, {}, &Entry::shape);
  return chosen;
}

void BoardQueue::submit_once() {
  std::optional<FileLock> turn = submitter_.lock();
  for (Seconds wait = wait_for_quota(); wait > Seconds(0); wait = wait_for_quota()) {
    turn.reset();
    spdlog::info("The board allows the next call in {}", format_duration(wait));
    pause_for(wait);
    turn = submitter_.lock();
  }
  const std::vector<Entry*> chosen = choose();
  std::vector<Route> routes;
  std::vector<Shape> pinned;
  for (const Entry* entry : chosen) {
    routes.push_back({entry->shape, entry->candidate, "a challenger"});
    pinned.push_back(entry->shape);
  }
  std::ranges::copy(make_routes(problem_, settings_.accuracy, {}), std::back_inserter(routes));
  SubmissionFile outgoing =
      make_submission_file(problem_, settings_.accuracy, routes, destination_, "benchmark", pinned);
  outgoing.submission.purpose = "evaluator";
  const BoardReport report = submitter_.send(outgoing).report;
  if (report.state == State::barred) throw Error("{}", report.detail);
  if (report.state == State::rate_limited) return;
  if (!report.remote_id || is_open(report.state)) pause_for(settings_.leaderboard.poll);

  const bool alone =
      std::ranges::all_of(chosen, [&](const Entry* entry) { return entry->candidate == chosen[0]->candidate; });
  const std::lock_guard lock(mutex_);
  for (Entry* entry : chosen) settle(*entry, report, alone);
}

void BoardQueue::settle(Entry& entry, const BoardReport& report, bool alone) const {
  const std::vector<Case> expected = cases_at(problem_.benchmarks, entry.shape);
  std::vector<CaseResult> timed;
  double logs = 0;
  bool others_fault = false;
  for (const BoardCase& row : report.cases) {
    others_fault = others_fault || !row.failure.empty();
    if (row.shape != entry.shape) continue;
    if (!row.failure.empty()) {
      entry.failure = {Outcome::wrong, fmt::format("on the board, {}: {}", row.spec, row.failure), report.log};
      return;
    }
    if (!row.mean || row.mean->count() <= 0 || timed.size() == expected.size()) continue;
    timed.push_back({expected[timed.size()],
                     {},
                     Timing{*row.mean, *row.mean - row.error, *row.mean + row.error, std::max(row.runs, 1)}});
    logs += std::log(row.mean->count());
  }

  const bool refused = report.state == State::failed || report.state == State::rejected;
  if (timed.size() == expected.size()) {
    entry.cases = timed;
    entry.result = {entry.shape, Micros(std::exp(logs / static_cast<double>(timed.size())))};
  } else if (refused && !alone) {
    entry.alone = true;
  } else if (refused && !others_fault) {
    entry.failure = {report.state == State::failed ? Outcome::crashed : Outcome::compile_error, report.detail,
                     report.log};
  } else if ((report.state != State::unsent && !is_open(report.state)) || ++entry.tries == kMostTries) {
    const std::string silent = "the board gave no time for " + to_string(entry.shape);
    entry.failure = {Outcome::inconclusive, report.state == State::passed ? silent : report.detail, report.log};
  }
}

}  // namespace hone
