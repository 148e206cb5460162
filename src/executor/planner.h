#pragma once

#include <string>
#include <vector>

#include "executor/plan.h"

namespace hone {

// Memory on a device.
struct Span {
  uint64_t address = 0;
  size_t bytes = 0;

  auto operator<=>(const Span&) const = default;
};

// For one call of a plan: its tensors, then its scratch. A scalar has no bytes, and its bits in place of an address.
using Bindings = std::vector<Span>;

// A kernel's parameter, as kernels/include/hone/types.cuh encodes it.
struct Parameter {
  enum class Kind { scalar, pointer, const_pointer, tensor_map };

  Kind kind = Kind::scalar;
  Element element = Element::other;
};

struct KernelTraits {
  std::vector<Parameter> parameters;
  int64_t max_threads = 0;
  int64_t shared_bytes = 0;  // static
  int64_t registers = 0;
  bool waits_for_previous_step = false;
};

// A plan that has passed its checks, with the words that it came from.
struct Schedule {
  Words words;
  Plan plan;
};

// Loaded code, as far as it takes to make a schedule. Whatever the code does wrong throws a Fault.
class Planner {
 public:
  virtual ~Planner() = default;

  virtual Words plan(const Words& request) = 0;
  virtual KernelTraits traits(const std::string& kernel) = 0;
};

}  // namespace hone
