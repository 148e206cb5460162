#include "executor/schedule.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/outcome.h"

namespace hone {
namespace {

template <typename... Args>
void require(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) throw Fault(Outcome::bad_plan, fmt::format(format, std::forward<Args>(args)...));
}

bool within(const Extent& extent, const Extent& most) {
  return std::equal(extent.begin(), extent.end(), most.begin(), [](int64_t a, int64_t b) { return a >= 1 && a <= b; });
}

bool fits(int64_t value, Element element) {
  if (element == Element::boolean) return value == 0 || value == 1;
  if (is_real(element) || traits(element).bytes == 8) return true;
  const int64_t range = int64_t{1} << 8 * traits(element).bytes;
  const int64_t lowest = traits(element).name.starts_with('u') ? 0 : -range / 2;
  return value >= lowest && value < lowest + range;
}

void check_cluster(const Launch& launch, const DeviceInfo& device) {
  require(within(launch.cluster, {16, 16, 16}) && volume(launch.cluster) <= 16, "a cluster has 1 to 16 blocks");
  require(volume(launch.cluster) == 1 || device.capability >= 90,
          "clusters need capability 90; decline where plan.device.capability is lower");
  for (size_t axis = 0; axis < 3; ++axis) {
    require(launch.grid[axis] % launch.cluster[axis] == 0, "the grid is not a whole number of clusters");
  }
}

int64_t round_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

// A multiprocessor has four banks of 16,384 registers, and gives them to warps in units of eight for each lane.
int64_t warps_by_registers(int64_t registers) {
  return 4 * (16384 / (32 * round_up(std::max<int64_t>(registers, 1), 8)));
}

// On one multiprocessor, by the limits in CUDA's programming guide. A block takes 1 KiB of shared memory beside its
// own.
int64_t resident_blocks(const Launch& launch, const KernelTraits& kernel, const DeviceInfo& device) {
  const bool large = device.capability == 80 || device.capability / 10 == 9 || device.capability / 10 == 10;
  const int64_t most_warps = std::min<int64_t>(large ? 64 : 48, warps_by_registers(kernel.registers));
  const int64_t most_blocks = large ? 32 : device.capability < 89 ? 16 : 24;
  return std::min({most_blocks, most_warps / (round_up(volume(launch.block), 32) / 32),
                   (device.shared_bytes + 1024) / round_up(launch.shared_bytes + kernel.shared_bytes + 1024, 128)});
}

void check_residency(const Launch& launch, const KernelTraits& kernel, const DeviceInfo& device) {
  require(volume(launch.cluster) == 1, "a cooperative launch cannot have clusters");
  const int64_t each = resident_blocks(launch, kernel, device);
  require(volume(launch.grid) <= each * device.multiprocessors,
          "the cooperative grid has {} blocks, and only {} can be resident at once: {} on each of {} multiprocessors; "
          "size it by plan.device.multiprocessors",
          volume(launch.grid), each * device.multiprocessors, each, device.multiprocessors);
}

// What the driver demands of a tensor map.
void check_map_layout(const TensorMap& map, size_t position) {
  const auto all_within = [](const std::vector<int64_t>& values, int64_t most) {
    return std::ranges::all_of(values, [&](int64_t value) { return value >= 1 && value <= most; });
  };
  require(all_within(map.sizes, int64_t{1} << 32) && all_within(map.box, 256),
          "argument {} needs sizes of 1 to 2^32, and a box of 1 to 256 each way", position);
  const int64_t row = map.box[0] * static_cast<int64_t>(traits(map.base.element).bytes);
  const auto is_aligned = [](int64_t bytes) { return bytes >= 0 && bytes < int64_t{1} << 40 && bytes % 16 == 0; };
  require(is_aligned(map.base.offset) && is_aligned(row) && std::ranges::all_of(map.strides, is_aligned),
          "the start, the strides and the box's rows of argument {} must be multiples of 16 bytes", position);
  require(map.swizzle == 0 || ((map.swizzle == 32 || map.swizzle == 64 || map.swizzle == 128) && row <= map.swizzle),
          "argument {} needs a swizzle of 0, or of 32, 64 or 128 bytes and at least its box's rows", position);
}

class StepChecker {
 public:
  StepChecker(const DeviceInfo& device, Planner& planner, std::vector<BufferLimit> buffers)
      : device_(device), planner_(planner), buffers_(std::move(buffers)) {}

  void operator()(const Launch& launch) {
    const KernelTraits kernel = planner_.traits(launch.kernel);
    check_launch_fits(launch, kernel, device_);
    require(!launch.dependent || kernel.waits_for_previous_step,
            "the launch is dependent, but the kernel never calls wait_for_previous_step()");
    require(launch.arguments.size() == kernel.parameters.size(), "the kernel takes {} arguments and gets {}",
            kernel.parameters.size(), launch.arguments.size());
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      std::visit([&](const auto& value) { check_argument(value, kernel.parameters[i], i + 1); }, launch.arguments[i]);
    }
  }

  void operator()(const Gemm& gemm) {
    require(std::min({gemm.m, gemm.n, gemm.k, gemm.batch}) >= 1,
            "m, n, k and batch are {}, {}, {} and {}, not positive", gemm.m, gemm.n, gemm.k, gemm.batch);
    const Element in = gemm.a.data.element;
    const Element out = gemm.c.data.element;
    const bool narrow = (in == Element::f16 || in == Element::bf16) && (out == in || out == Element::f32);
    const bool supported =
        gemm.compute == Compute::f64 ? in == Element::f64 && out == in : (in == Element::f32 && out == in) || narrow;
    require(supported && gemm.b.data.element == in, "{} times {} into {} is not a product of this compute type",
            traits(in).name, traits(gemm.b.data.element).name, traits(out).name);
    require(!gemm.c.transposed, "c cannot be transposed; swap and transpose a and b instead");
    check_operand("a", gemm.a, gemm.m, gemm.k, gemm.batch);
    check_operand("b", gemm.b, gemm.k, gemm.n, gemm.batch);
    check_operand("c", gemm.c, gemm.m, gemm.n, gemm.batch);
    require(!buffers_[gemm.c.data.buffer].read_only, "c is an input, which must stay unchanged");
  }

 private:
  // `reach` is the number of elements that are known to be used.
  void check_place(const BufferRef& place, double reach, const std::string& what) const {
    require(place.buffer < buffers_.size() && buffers_[place.buffer].scalar == Element::other,
            "{} is not a buffer of this plan", what);
    const size_t width = traits(place.element).bytes;
    const double end = static_cast<double>(place.offset) + reach * static_cast<double>(width);
    require(place.offset >= 0 && end <= static_cast<double>(buffers_[place.buffer].bytes),
            "{} spans bytes {} to {:.0f} of a buffer of {}", what, place.offset, end, buffers_[place.buffer].bytes);
    require(place.offset % static_cast<int64_t>(width) == 0, "{} is not aligned to its elements", what);
  }

  void check_operand(const char* name, const Operand& operand, int64_t rows, int64_t columns, int64_t batch) const {
    if (operand.transposed) std::swap(rows, columns);
    require(operand.row_stride >= columns && operand.row_stride <= 0x7FFFFFFF && operand.batch_stride >= 0,
            "{} has rows of {} elements, {} apart", name, columns, operand.row_stride);
    const auto span = [](int64_t count, int64_t stride) {
      return static_cast<double>(count - 1) * static_cast<double>(stride);
    };
    check_place(operand.data, span(batch, operand.batch_stride) + span(rows, operand.row_stride) + span(columns + 1, 1),
                name);
  }

  void check_argument(const BufferRef& buffer, const Parameter& parameter, size_t position) const {
    const bool writable = parameter.kind == Parameter::Kind::pointer;
    require(writable || parameter.kind == Parameter::Kind::const_pointer,
            "argument {} is a buffer, but the parameter is not a pointer", position);
    require(parameter.element == buffer.element || parameter.element == Element::other,
            "argument {} holds {}, but the parameter points to {}; convert it with as<T>()", position,
            traits(buffer.element).name, traits(parameter.element).name);
    require(!writable || !buffer.read_only, "argument {} is read-only, so the parameter must point to const", position);
    check_place(buffer, 0, fmt::format("argument {}", position));
  }

  static void check_argument(int64_t value, const Parameter& parameter, size_t position) {
    const bool integer = parameter.element >= Element::i8;
    require(parameter.kind == Parameter::Kind::scalar &&
                (integer || parameter.element == Element::f32 || parameter.element == Element::f64),
            "argument {} is a number, but the parameter is not", position);
    require(fits(value, parameter.element), "argument {} is {}, which does not fit {}", position, value,
            traits(parameter.element).name);
  }

  static void check_argument(double /*value*/, const Parameter& parameter, size_t position) {
    require(parameter.kind == Parameter::Kind::scalar &&
                (parameter.element == Element::f32 || parameter.element == Element::f64),
            "argument {} is a real number, but the parameter is neither float nor double", position);
  }

  void check_argument(const ScalarRef& scalar, const Parameter& parameter, size_t position) const {
    const BufferRef& input = scalar.input;
    require(input.buffer < buffers_.size() && input.element != Element::other &&
                buffers_[input.buffer].scalar == input.element && input.offset == 0,
            "argument {} is not a scalar of this problem", position);
    require(parameter.kind == Parameter::Kind::scalar && parameter.element == input.element,
            "argument {} is a scalar, so the parameter must be of its type, {}", position, traits(input.element).cuda);
  }

  void check_argument(const TensorMap& map, const Parameter& parameter, size_t position) const {
    require(parameter.kind == Parameter::Kind::tensor_map,
            "argument {} is a view, but the parameter is not a TensorMap", position);
    check_map_layout(map, position);
    const auto width = static_cast<double>(traits(map.base.element).bytes);
    auto reach = static_cast<double>(map.sizes[0]);
    for (size_t i = 0; i < map.strides.size(); ++i) {
      reach += static_cast<double>(map.sizes[i + 1] - 1) * static_cast<double>(map.strides[i]) / width;
    }
    check_place(map.base, reach, fmt::format("argument {}", position));
  }

  const DeviceInfo& device_;
  Planner& planner_;
  std::vector<BufferLimit> buffers_;
};

}  // namespace

int64_t most_threads(int64_t registers) { return std::min<int64_t>(1024, 32 * warps_by_registers(registers)); }

void check_launch_fits(const Launch& launch, const KernelTraits& kernel, const DeviceInfo& device) {
  require(within(launch.grid, {0x7FFFFFFF, 65535, 65535}), "the grid {} is outside 1 to 2147483647 x 65535 x 65535",
          fmt::join(launch.grid, " x "));
  require(within(launch.block, {1024, 1024, 64}) && volume(launch.block) <= kernel.max_threads,
          "the block {} is outside the 1 to {} threads that the kernel's registers and launch bounds allow",
          fmt::join(launch.block, " x "), kernel.max_threads);
  require(launch.shared_bytes >= 0 && launch.shared_bytes <= device.shared_bytes - kernel.shared_bytes,
          "{} bytes of dynamic and {} of static shared memory do not fit in the {} that a block can have",
          launch.shared_bytes, kernel.shared_bytes, device.shared_bytes);
  check_cluster(launch, device);
  if (launch.cooperative) check_residency(launch, kernel, device);
  const auto is_map = [](const Argument& argument) { return std::holds_alternative<TensorMap>(argument); };
  require(device.capability >= 90 || std::ranges::none_of(launch.arguments, is_map), "tensor maps need capability 90");
}

Schedule make_schedule(const DeviceInfo& device, Planner& planner, const PlanRequest& request,
                       std::vector<BufferLimit> tensors) {
  Schedule schedule{planner.plan(encode_request(request, device))};
  schedule.plan = decode_plan(schedule.words);
  require(!schedule.plan.declined, "the plan declines this shape");

  double scratch = 0;
  for (const size_t bytes : schedule.plan.scratch_bytes) {
    tensors.push_back({bytes, false});
    scratch += static_cast<double>(bytes);
  }
  require(scratch <= static_cast<double>(device.memory_bytes) / 2,
          "{:.1f} GiB of scratch is over half of the device's memory", scratch / (1 << 30));

  StepChecker checker(device, planner, std::move(tensors));
  for (size_t i = 0; i < schedule.plan.steps.size(); ++i) {
    try {
      std::visit(checker, schedule.plan.steps[i]);
    } catch (const Fault& fault) {
      throw Fault(fault.outcome,
                  fmt::format("step {}, {}: {}", i + 1, step_name(schedule.plan.steps[i]), fault.what()));
    }
  }
  return schedule;
}

}  // namespace hone
