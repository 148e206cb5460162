#include "commands/run_watch.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace hone {
namespace {

constexpr Seconds kStatusPeriod{0.25}, kSubmitPeriod{5};

}  // namespace

StatusReporter::StatusReporter(const RunContext& context, const Loop& loop, int64_t start,
                               std::function<void(const RunStatus&)> report)
    : context_(context),
      loop_(loop),
      start_(start),
      report_(std::move(report)),
      status_{.budget = context.run.budget, .emulated = context.bench.emulated},
      ticker_(kStatusPeriod, [this] { tick(); }) {}

void StatusReporter::tick() {
  try {
    const std::vector<Champion> champions = context_.ledger.champions(context_.bench);
    const std::optional<Micros> current = score(context_.bench, champions);
    if (current && current != status_.score) status_.gain = paired_gain(context_.ledger, context_.bench, start_);
    status_.score = current;
    status_.error = worst_error(champions);
  } catch (const std::exception&) {
    // The loop meets the same fault of the ledger, and reports it.
  }
  status_.account = loop_.account();
  status_.time = context_.clock.elapsed();
  status_.calls = loop_.activities();
  report_(status_);
}

BackgroundSubmitter::BackgroundSubmitter(AutoSubmitter& submitter, Micros first_score,
                                         std::function<void(const Submission&)> report)
    : submitter_(submitter), first_score_(first_score), report_(std::move(report)) {
  ticker_.emplace(kSubmitPeriod, [this, is_first = true]() mutable {
    if (!std::exchange(is_first, false)) submit_if_due();
  });
}

BackgroundSubmitter::~BackgroundSubmitter() {
  ticker_.reset();
  submit_if_due();
}

void BackgroundSubmitter::submit_if_due() {
  if (has_given_up_ || stop_requested()) return;
  try {
    const std::optional<Submission> sent = submitter_.submit_if_due(first_score_);
    if (sent && report_) report_(*sent);
    has_given_up_ = sent && sent->report.state == SubmissionState::barred;
  } catch (const Interrupted&) {
    // What was sent is followed up by the next submission.
  } catch (const std::exception& error) {
    spdlog::warn("this run submits no more: {}", error.what());
    has_given_up_ = true;
  }
}

}  // namespace hone
