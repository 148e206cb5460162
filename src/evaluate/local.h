#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/evaluator.h"
#include "model/settings.h"
#include "support/files.h"

namespace hone {

struct Applied {
  std::vector<std::string> outputs;  // raw tensors
  CaseResult check;
};

enum class Gate { full, benchmarks_only };

// Compiles on this machine, and judges on its GPUs, on those of Slurm jobs, or on the emulator.
class LocalEvaluator : public Evaluator {
 public:
  // Why `evaluator: auto` took the emulator. Empty otherwise.
  [[nodiscard]] virtual const std::string& missing_gpu() const = 0;

  // Whether the candidate's plan takes this shape on this device. Throws a Fault if the plan fails.
  virtual bool accepts(const Candidate& candidate, const Shape& shape) = 0;

  // The emulator builds a problem.cu with the host compiler alone. This throws Error if NVRTC would refuse it.
  virtual void compile_problem_for_gpu() = 0;

  // The full gate and a long timing, with no rival, at one shape or at all that the candidate serves.
  virtual Verdict replay(const Candidate& candidate, const std::optional<Shape>& shape, Gate gate = Gate::full) = 0;

  // Runs a candidate on the caller's tensors. Nothing if its plan declines; throws a Fault if it fails.
  virtual std::optional<Applied> apply(const Candidate& candidate, const Shape& shape,
                                       const std::vector<std::string>& inputs) = 0;
};

// `problem` must outlive the result, and `settings.accuracy` must be one of its tiers.
std::unique_ptr<LocalEvaluator> open_local_evaluator(const Problem& problem, const Settings& settings,
                                                     const fs::path& cache_folder);

// Starts a worker only to ask what the GPU is. Throws Error, with the reason, if there is none.
DeviceInfo probe_gpu();

std::optional<fs::path> find_compute_sanitizer();

}  // namespace hone
