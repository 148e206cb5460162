#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/draft_tests.h"
#include "core/evaluator.h"
#include "core/problem.h"
#include "core/settings.h"
#include "support/files.h"
#include "worker/protocol.h"

namespace hone {

enum class Gate { full, benchmarks_only };

// Compiles on this machine, and judges on its GPUs, on those of Slurm jobs, or on the emulator.
class WorkerEvaluator : public Evaluator {
 public:
  // Why `evaluator: auto` took the emulator. Empty otherwise.
  [[nodiscard]] virtual const std::string& missing_gpu() const = 0;

  // With this evaluator's workers and caches.
  virtual DraftTester& tester() = 0;

  // Whether the candidate's plan takes this shape on this device. Throws a Fault if the plan fails.
  virtual bool accepts(const Candidate& candidate, const Shape& shape) = 0;

  // The kernels that its plan names at each shape, or nothing where that declines or fails. Several threads may call
  // it.
  virtual std::vector<Survey> survey(const Candidate& candidate, const std::vector<Shape>& shapes) = 0;

  // The emulator builds a problem.cu with the host compiler alone. This throws Error if NVRTC would refuse it.
  virtual void compile_problem_for_gpu() = 0;

  // The full gate and a long timing, with no rival, at one shape or at all that the candidate serves.
  virtual Verdict replay(const Candidate& candidate, const std::optional<Shape>& shape, Gate gate = Gate::full) = 0;

  // Runs a candidate on the caller's tensors. Nothing if its plan declines; throws a Fault if it fails.
  virtual std::optional<Applied> apply(const Candidate& candidate, const Shape& shape,
                                       const std::vector<std::string>& inputs) = 0;

  // grade_spoilt() of measure/spoiling.h, on a right candidate's results at one shape. Throws a Fault if it fails.
  virtual std::vector<Residual> spoil(const Candidate& candidate, const std::vector<Case>& cases) = 0;
};

// `problem` must outlive the result, and `settings.accuracy` must be one of its tiers.
// `evaluator: auto` takes the emulator only where there is no NVIDIA driver or no card. Any other failure throws Error.
std::unique_ptr<WorkerEvaluator> open_worker_evaluator(const Problem& problem, const Settings& settings,
                                                       const fs::path& cache_folder);

// Starts a worker only to ask what the GPU is. Throws NoGpuError if there is none, and Error if it cannot be used.
DeviceInfo probe_gpu();

}  // namespace hone
