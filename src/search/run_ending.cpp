#include "search/run_ending.h"

#include <fmt/core.h>

namespace hone {
namespace {

constexpr int kMostInconclusive = 20;
constexpr int kMostUselessReplies = 6;
constexpr Seconds kWatchPeriod{0.1};
constexpr Seconds kVerdictTime{60};

Ending out_of_time(Seconds limit) { return {fmt::format("the budget of {} is used", format_duration(limit))}; }

}  // namespace

RunEnding::RunEnding(RunClock clock, int calls)
    : clock_(clock),
      most_useless_replies_(kMostUselessReplies + calls - 1),
      watch_(kWatchPeriod, [this] { check_time(); }) {}

void RunEnding::limit_time(std::optional<Seconds> limit) {
  std::unique_lock lock(mutex_);
  limit_ = limit;
  lock.unlock();
  check_time();
}

void RunEnding::check_time() {
  std::unique_lock lock(mutex_);
  const std::optional<Seconds> limit = limit_;
  lock.unlock();
  if (limit && clock_.elapsed() >= *limit) abort(out_of_time(*limit));
}

void RunEnding::end_unless_time_for(Seconds work) {
  const std::lock_guard lock(mutex_);
  if (ending_ || !limit_) return;
  if (clock_.elapsed() + work + std::min(kVerdictTime, *limit_ / 10) >= *limit_) ending_ = out_of_time(*limit_);
}

void RunEnding::end(const Ending& ending) {
  const std::lock_guard lock(mutex_);
  if (!ending_) ending_ = ending;
}

void RunEnding::abort(const Ending& ending) {
  const std::lock_guard lock(mutex_);
  if (!ending_) ending_ = ending;
  if (!stop_) stop_.emplace();
}

void RunEnding::count_verdict(const Verdict& verdict) {
  std::unique_lock lock(mutex_);
  inconclusive_verdicts_ = verdict.outcome == Outcome::inconclusive ? inconclusive_verdicts_ + 1 : 0;
  if (inconclusive_verdicts_ < kMostInconclusive) return;
  lock.unlock();
  abort(
      {fmt::format("{} attempts in a row could not be judged; the last: {}", kMostInconclusive, verdict.detail), true});
}

int RunEnding::count_reply(const std::string& model, const std::string& defect) {
  std::unique_lock lock(mutex_);
  const int row = useless_replies_ = defect.empty() ? 0 : useless_replies_ + 1;
  lock.unlock();
  if (row >= most_useless_replies_) {
    end({fmt::format("{} calls in a row brought nothing to judge; the last, to {}: {}", row, model, defect), true});
  }
  return row;
}

std::optional<Ending> RunEnding::ending() const {
  const std::lock_guard lock(mutex_);
  return ending_;
}

}  // namespace hone
