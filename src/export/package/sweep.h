#pragma once

#include <map>

#include "compile/compiler.h"
#include "core/routes.h"
#include "export/package/range.h"

namespace hone {

class WorkerEvaluator;

struct SweepRequest {
  ShapeRange range;
  uint64_t seed = 0;
  size_t shapes = 0;  // beside the problem's own
};

// A route's kernel, compiled for a GPU: its plan, and all that the plan has named within the range.
struct PackagedKernel {
  Candidate candidate;  // as the route has it
  Build build;
};

struct Sweep {
  std::vector<Route> routes;            // those that nothing was found against
  std::vector<std::string> dropped;     // the others, each with its reason
  std::vector<PackagedKernel> kernels;  // one for each distinct candidate among the routes
  size_t judged = 0, unserved = 0;      // shapes
  std::map<Shape, Micros> times;        // at the benchmarks; none on the emulator
};

// Judges each shape with the route that a package would take there. Many more shapes are only planned, and judged if
// they name a kernel that no other has. Throws Error if the general kernel is wrong, or a shape cannot be judged.
Sweep sweep_range(const Problem& problem, WorkerEvaluator& evaluator, const Compiler& for_gpu,
                  std::vector<Route> routes, const SweepRequest& request);

}  // namespace hone
