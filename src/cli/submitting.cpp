#include "cli/submitting.h"

#include <fmt/format.h>

#include "cli/terminal.h"

namespace hone::cli {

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
