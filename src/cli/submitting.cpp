#include "cli/submitting.h"

#include <fmt/format.h>

#include "cli/terminal.h"

namespace hone::cli {

Submitting::Submitting(AutoSubmitter& submitter, Micros first_score)
    : thread_([&submitter, first_score](const std::stop_token& stop) {
        for (bool last = false; !last && !stopped_by_signal();) {
          for (int i = 0; i < 50 && !stop.stop_requested(); ++i) std::this_thread::sleep_for(Seconds(0.1));
          last = stop.stop_requested();
          try {
            const std::optional<Submission> sent = submitter.submit_if_due(first_score);
            if (sent) say(submission_text(*sent));
            if (sent && sent->report.state == SubmissionState::barred) return;
          } catch (const Interrupted&) {
            continue;  // what was sent is followed up by the next submission
          } catch (const std::exception& error) {
            say(fmt::format("warning: this run submits no more: {}", error.what()));
            return;
          }
        }
      }) {}

std::string submission_text(const Submission& submission) {
  const BoardReport& report = submission.report;
  const auto time = [](const std::optional<Micros>& value) { return value ? format_time(*value, false) : "-"; };
  Table table({"case", ">board", ">error", ">hone", "failure"});
  for (const BoardCase& row : report.cases) {
    table.add({row.spec, time(row.mean), row.mean ? time(row.error) : "-", time(row.local), row.failure});
  }
  return fmt::format("{}{}Submission{} to {} on the {} ({}), {}: {}.\n", report.cases.empty() ? "" : table.text(),
                     report.score ? "score: " + time(report.score) + "\n" : "",
                     report.remote_id ? fmt::format(" {}", *report.remote_id) : "", submission.board, submission.gpu,
                     submission.mode, to_string(report.state), report.detail);
}

}  // namespace hone::cli
