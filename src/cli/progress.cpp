#include "cli/progress.h"

#include <fmt/core.h>

#include "cli/terminal.h"
#include "cli/text_view.h"
#include "support/text.h"

namespace hone::cli {
namespace {

constexpr Seconds kQuiet{30}, kQuietModel{10};

}  // namespace

std::string status_line(const RunStatus& status) {
  const auto& [attempts, settled, reserved] = status.account;
  const Budget& budget = status.budget;
  std::string text =
      fmt::format("{}{} attempts", attempts, budget.attempts ? fmt::format("/{}", *budget.attempts) : "");
  if (status.score) text += " | score " + format_time(*status.score, status.emulated, status.error);
  if (status.score && status.gain) text += fmt::format(" | gain {:.2f}x", *status.gain);
  if (settled.tokens() > 0 || settled.usd > 0 || reserved.usd > 0) {
    text += fmt::format(" | {}, {} tokens", format_cost(settled), settled.tokens());
  }
  if (reserved.usd > 0) text += fmt::format(", ${:.2f} reserved", reserved.usd);
  if (const auto left = time_left(budget, {attempts, status.time, settled}))
    text += fmt::format(" | {} left", format_duration(*left));
  if (!status.calls.empty()) {
    const Activity& call = status.calls.front();
    text += fmt::format(" | {} {} for {}", call.model, call.state, format_duration(Clock::now() - call.since));
    if (status.calls.size() > 1) text += fmt::format(", and {} more", status.calls.size() - 1);
  }
  return text;
}

Progress::~Progress() { set_status(""); }

void Progress::show(const RunStatus& status) {
  if (has_status_line()) return set_status(status_line(status));
  if (status.score == shown_score_ && Clock::now() - printed_at_ < (status.calls.empty() ? kQuiet : kQuietModel))
    return;
  say(status_line(status));
  printed_at_ = Clock::now();
  shown_score_ = status.score;
}

void report_attempt(const Attempt& attempt) {
  std::string text = attempt_line(attempt);
  const std::string_view log = trim(attempt.verdict.log);
  if (is_correct(attempt.verdict.outcome) && !log.empty())
    text += "\n      " + clip(log.substr(0, log.find('\n')), 300);
  say(text);
}

}  // namespace hone::cli
