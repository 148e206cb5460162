#pragma once

#include <functional>

#include "commands/kernel_selection.h"
#include "export/export.h"

namespace hone {

struct SubmitRequest {
  std::string mode = "test";  // or "benchmark", or "leaderboard"
  bool dry_run = false;
  // Hears what is about to be checked and sent, and throws to send nothing.
  std::function<void(const KernelSelection&, const Destination&)> confirm;
};

struct SubmitResult {
  Submission submission;  // after a dry run, without an id or a report
  fs::path file;
  size_t bytes = 0;
  std::vector<std::string> obstacles;  // after a dry run: why the file could not be sent as things are
};

// Exports the champions, checks the file, and sends it to the board through popcorn.
SubmitResult submit(Project& project, const SubmitRequest& request);

std::vector<Submission> list_submissions(Project& project);

}  // namespace hone
