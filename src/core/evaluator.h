#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/attempt.h"
#include "support/parallel.h"

namespace hone {

// The benchmark shapes that a candidate competes on.
struct Scope {
  std::optional<Shape> shape;  // nothing: every shape that it serves
  bool spread = false;         // go on to the other shapes if it wins or declines `shape`
  bool thorough = false;       // run the full gate even if it cannot win
};

// Judges candidates somewhere. Several threads may call it at once.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  [[nodiscard]] virtual const DeviceInfo& device() const = 0;
  [[nodiscard]] virtual Bench bench() const = 0;  // without an id

  // How many calls of judge() at once keep it busy.
  [[nodiscard]] virtual int lanes() const { return std::clamp(core_count() / 2, 2, 6); }

  // A failed candidate is a verdict. Only a fault of the machine throws.
  virtual Verdict judge(const Candidate& candidate, const Scope& scope, const std::vector<Champion>& champions) = 0;

  // Of a problem.py on a GPU. A way of running it that fails is left out, with a warning.
  virtual Baselines time_baselines(const Shape& /*shape*/) { return {}; }

  // The hardware counters of one kernel of a correct candidate, as lines of text. Empty where none can be read.
  virtual std::string counters(const Candidate& /*candidate*/, const Shape& /*shape*/, const std::string& /*kernel*/) {
    return "";
  }
};

}  // namespace hone
