#pragma once

#include "commands/kernel_selection.h"

namespace hone {

struct ApplyFilesRequest {
  std::vector<std::string> inputs;   // as read_inputs() takes them
  std::optional<fs::path> output;    // the folder that gets a file for each output
  std::optional<AttemptId> attempt;  // in place of the champions
  bool force = false;                // replace output files that hone did not write
};

struct ApplyFilesResult {
  KernelSelection selection;
  std::string origin;  // of the kernel that ran
  std::string accuracy;
  DeviceInfo device;
  CaseResult check;
  std::vector<std::string> files;
};

// Runs the champions on a user's own arrays, at the tier for those, and checks the result.
ApplyFilesResult apply_to_files(Project& project, const ApplyFilesRequest& request);

}  // namespace hone
