#pragma once

#include <optional>

#include "compile/compiler.h"
#include "core/problem.h"
#include "pool/worker_client.h"

namespace hone {

// Compiles for a card without having it. Plans run on the emulator, where they see that card.
// Several threads may share it.
class OfflineBuilder {
 public:
  OfflineBuilder(const Problem& problem, DeviceInfo card, const Target& target, const fs::path& cache_folder,
                 const Limits& limits);

  // With the kernels that the plan names, and no image of the plan. Nothing if it declines. Throws a Fault if they do
  // not compile, or a launch does not fit the card.
  std::optional<Build> build(const Candidate& candidate, const Shape& shape);

  [[nodiscard]] const Compiler& compiler() const { return for_card_; }

 private:
  void require_fit(const Launch& launch, const KernelUsage& usage) const;

  DeviceInfo card_;
  bool knows_registers_;
  WorkerClient planner_;
  Compiler for_planner_;
  Compiler for_card_;
};

}  // namespace hone
