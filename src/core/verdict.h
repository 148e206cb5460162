#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/outcome.h"
#include "core/program.h"
#include "core/shape.h"
#include "core/units.h"

namespace hone {

struct Residual {
  std::string name;
  double share = 0;    // of its bound: above 1 fails
  std::string detail;  // of one that fails: where, and by how much. It goes into the verdict's detail
};

// A median, and the quartiles around it.
struct Timing {
  Micros median{}, low{}, high{};
  int samples = 0;
  std::optional<double> error;  // of a lossy problem: the worst of those calls
};

struct CaseResult {
  Case input;
  std::vector<Residual> residuals;  // the worst of every call
  std::optional<Timing> timing;

  [[nodiscard]] double gate_use() const;  // the largest share
};

// The champion's time over the challenger's, with its confidence interval.
struct Speedup {
  double estimate = 1, low = 0, high = 0;
  int pairs = 0;
};

// A speed-up from which a challenger that lost counts as a near miss.
constexpr double kNearMiss = 0.95;

// All the calls of one kernel in a plan.
struct StepTime {
  struct Call {
    int index = 0;  // its position in the plan
    Micros time{};
  };

  std::string name;
  int calls = 0;
  Micros total{};
  std::vector<Call> each;
};

struct ShapeResult {
  Shape shape;
  Micros time{};                   // the geometric mean over the shape's cases
  std::optional<AttemptId> rival;  // the champion at the time
  std::optional<Speedup> speedup;
  bool promoted = false;
  std::string binary;  // the hash of the code that was timed
  int clock_mhz = 0;   // the lowest seen while timing
  std::vector<StepTime> steps;
  std::optional<double> error;  // of a lossy problem: the worst of the shape's cases
};

// A champion that was wrong, crashed, hung or did not compile while it defended a shape. It loses every shape that it
// holds.
struct Dethronement {
  AttemptId champion{};
  std::string reason;
};

struct Verdict {
  Outcome outcome = Outcome::inconclusive;
  std::string detail;
  std::string log;  // what the compiler or the failing run printed
  std::vector<KernelUsage> kernels;
  std::vector<CaseResult> cases;
  std::vector<ShapeResult> shapes;
  Seconds compile_time{};
  Seconds total_time{};
  std::vector<Dethronement> dethroned;
  bool declined = false;  // a `bad_plan` only in that the plan takes none of the shapes asked for; not in the ledger

  // Keeps one entry for each case, with its worst residuals and its latest timing.
  void add(const CaseResult& result);
  [[nodiscard]] double gate_use() const;  // the highest of any case
};

}  // namespace hone
