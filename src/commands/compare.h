#pragma once

#include "commands/kernel_selection.h"
#include "export/comparison.h"

namespace hone {

struct CompareRequest {
  std::vector<std::string> rivals;  // leaderboard files, or the dotted names of functions such as torch.geqrf
};

struct CompareResult {
  KernelSelection selection;
  std::vector<ImplementationTimings> timings;  // the export's, and then each rival's

  [[nodiscard]] bool passed() const;  // the export is right on every case, and every rival ran at all
};

// Times the export beside each rival, on this machine's GPU. Throws Error if the export cannot run.
CompareResult compare(Project& project, const CompareRequest& request);

}  // namespace hone
