#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/project.h"

namespace hone {

struct SelectionRequest {
  std::string card;                  // prefer the champions of this card, such as "H100"
  bool emulated = false;             // take the emulator's champions, and not a GPU's
  std::optional<AttemptId> attempt;  // this one for every shape that it accepts, and no champion
};

struct PassedOver {
  std::optional<Shape> shape;
  std::string origin;
  std::string reason;
};

struct KernelSelection {
  std::optional<Bench> bench;  // the first that gave a champion
  std::vector<Route> routes;
  std::vector<PassedOver> passed_over;
  std::vector<std::string> remarks;  // where the kernels come from, and which had to be checked again
};

// The kernels that may leave hone, in an export or on a user's data: only those that have passed the project's tier on
// the problem as it is now. One whose verdict is older is checked again, on `evaluator` if one is open already.
// Throws UsageError if none is left.
KernelSelection select_kernels(Project& project, const Ledger& ledger, const SelectionRequest& request,
                               WorkerEvaluator* evaluator = nullptr);

}  // namespace hone
