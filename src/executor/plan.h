#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/device_info.h"
#include "core/element.h"

namespace hone {

// A plan function writes the words that kernels/include/hone/plan_format.cuh describes. They decode to these types.
using Words = std::vector<int64_t>;

constexpr size_t kPlanWordLimit = plan_format::kMostWords;

using plan_format::Compute;
using plan_format::Role;

struct PlanRequest {
  Role role = Role::solve;
  Words values;  // the shape, then what the role adds

  auto operator<=>(const PlanRequest&) const = default;
};

Words encode_request(const PlanRequest& request, const DeviceInfo& device);

struct BufferRef {
  Element element = Element::other;
  bool read_only = false;
  size_t buffer = 0;   // the tensors come first, then the scratch buffers
  int64_t offset = 0;  // in bytes
};

struct TensorMap {
  BufferRef base;
  std::vector<int64_t> sizes;    // innermost first, in elements
  std::vector<int64_t> strides;  // of every dimension but the first, in bytes
  std::vector<int64_t> box;
  int64_t swizzle = 0;  // in bytes
};

// An input that a kernel receives by value.
struct ScalarRef {
  BufferRef input;
};

using Argument = std::variant<BufferRef, int64_t, double, TensorMap, ScalarRef>;
using Extent = std::array<int64_t, 3>;

constexpr int64_t volume(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

struct Launch {
  std::string kernel;  // with its template arguments
  Extent grid{}, block{}, cluster{};
  int64_t shared_bytes = 0;
  bool dependent = false;
  bool cooperative = false;  // all blocks are resident at once
  std::vector<Argument> arguments;
};

// A row-major matrix for each member of a batch. Distances are in elements.
struct Operand {
  BufferRef data;
  int64_t row_stride = 0;
  int64_t batch_stride = 0;
  bool transposed = false;
};

// c = alpha * a * b + beta * c, where c is m by n.
struct Gemm {
  int64_t m = 0, n = 0, k = 0, batch = 0;
  Compute compute = Compute::f32;
  double alpha = 1, beta = 0;
  Operand a, b, c;
};

using Step = std::variant<Launch, Gemm>;

std::string step_name(const Step& step);

struct Plan {
  bool declined = false;
  std::vector<size_t> scratch_bytes;
  std::vector<Step> steps;

  [[nodiscard]] std::vector<std::string> kernels() const;  // each once
};

// Throws a bad_plan Fault if the words are malformed or over a limit.
Plan decode_plan(std::span<const int64_t> words);

}  // namespace hone
