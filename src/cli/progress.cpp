#include "cli/progress.h"

#include <fmt/core.h>

#include "cli/terminal.h"

namespace hone::cli {
namespace {

constexpr Seconds kQuiet{30}, kQuietModel{10};

}  // namespace

Progress::Progress(const Referee& referee, const Loop& loop, Budget budget, std::optional<Micros> first_score)
    : referee_(referee),
      loop_(loop),
      budget_(budget),
      first_score_(first_score),
      thread_([this](const std::stop_token& stop) { tick(stop); }) {}

Progress::~Progress() {
  thread_.request_stop();
  thread_.join();
  set_status("");
}

void Progress::tick(const std::stop_token& stop) {
  Clock::time_point printed_at;
  std::optional<Micros> shown;
  for (; !stop.stop_requested(); std::this_thread::sleep_for(Seconds(0.25))) {
    std::optional<Micros> current = shown;
    try {
      current = score(referee_.bench(), referee_.ledger().champions(referee_.bench()));
    } catch (const std::exception&) {
      // The loop meets the same fault of the ledger, and reports it.
    }
    if (has_status_line()) {
      set_status(line(current));
    } else if (current != shown || Clock::now() - printed_at > (loop_.activities().empty() ? kQuiet : kQuietModel)) {
      say(line(current));
      printed_at = Clock::now();
    }
    shown = current;
  }
}

std::string Progress::line(std::optional<Micros> current) const {
  const Spend spend = loop_.spend();
  std::string text =
      fmt::format("{}{} attempts", spend.attempts, budget_.attempts ? fmt::format("/{}", *budget_.attempts) : "");
  if (current)
    text += " | score " + format_time(*current, referee_.bench().emulated,
                                      worst_error(referee_.ledger().champions(referee_.bench())));
  if (current && first_score_) text += fmt::format(" | gain {:.2f}x", *first_score_ / *current);
  text += fmt::format(" | ${:.2f}", spend.usage.usd);
  if (spend.usage.tokens() > 0) text += fmt::format(", {} tokens", spend.usage.tokens());
  if (const auto left = time_left(budget_, spend)) text += fmt::format(" | {} left", format_duration(*left));
  if (const std::vector<Activity> calls = loop_.activities(); !calls.empty()) {
    text += fmt::format(" | {} {} for {}", calls[0].model, calls[0].state, format_duration(calls[0].time));
    if (calls.size() > 1) text += fmt::format(", and {} more", calls.size() - 1);
  }
  return text;
}

}  // namespace hone::cli
