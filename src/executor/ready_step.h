#pragma once

#include <vector>

#include "executor/blas.h"
#include "executor/driver.h"

namespace hone::gpu {

struct Function {
  CUfunction handle = nullptr;
  KernelTraits traits;
};

// A step of a checked plan, with the kernel that it names.
struct BoundStep {
  const Step* step = nullptr;
  const Function* function = nullptr;  // null for a product
  bool overlaps = false;               // it may start before the previous step has ended
};

// A step with the arguments of one call packed, so that a timed region holds nothing but the driver's calls.
class ReadyStep {
 public:
  // `call` and `blas` must outlive it.
  ReadyStep(const BoundStep& bound, const Bindings& call, Blas& blas);
  ReadyStep(ReadyStep&&) = default;

  // Work between a dependent launch and the step before it would hide a race of the two.
  [[nodiscard]] bool is_independent_launch() const { return bound_.function != nullptr && !bound_.overlaps; }

  void enqueue(CUstream stream = nullptr);

 private:
  CUlaunchAttributeValue& add_attribute(CUlaunchAttributeID id);

  BoundStep bound_;
  const Bindings& call_;
  Blas& blas_;
  std::vector<uint64_t> values_;
  std::vector<CUtensorMap> maps_;
  std::vector<void*> pointers_;  // into those two
  std::vector<CUlaunchAttribute> attributes_;
};

}  // namespace hone::gpu
