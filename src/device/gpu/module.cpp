#include "device/gpu/module.h"

#include <algorithm>
#include <bit>

#include "core/outcome.h"
#include "device/arguments.h"
#include "device/gpu/blas.h"

namespace hone::gpu {
namespace {

constexpr size_t kFlushBytes = size_t{256} << 20;  // as much as the board's evaluator writes

CUtensorMapDataType map_type(Element element) {
  // Only the size matters for a plain copy.
  constexpr std::array kBySize{CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                               CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
  return kBySize.at(static_cast<size_t>(std::countr_zero(traits(element).bytes)));
}

CUtensorMap encode(const TensorMap& map, const Bindings& call) {
  const std::vector<cuuint64_t> sizes(map.sizes.begin(), map.sizes.end());
  std::vector<cuuint64_t> strides(map.strides.begin(), map.strides.end());
  strides.push_back(0);  // never read, but the driver refuses a null array
  const std::vector<cuuint32_t> box(map.box.begin(), map.box.end());
  const std::vector<cuuint32_t> steps(sizes.size(), 1);
  const auto swizzle = static_cast<CUtensorMapSwizzle>(std::bit_width(static_cast<uint64_t>(map.swizzle) / 32));
  CUtensorMap encoded{};
  check(driver().cuTensorMapEncodeTiled(&encoded, map_type(map.base.element), static_cast<cuuint32_t>(sizes.size()),
                                        std::bit_cast<void*>(address_of(map.base, call)), sizes.data(), strides.data(),
                                        box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                                        CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "encoding a tensor map");
  return encoded;
}

}  // namespace

// A step with its arguments packed, so that a timed region holds nothing but the driver's calls.
class GpuModule::ReadyStep {
 public:
  ReadyStep(const Step& step, const Bindings& call, const Function* function, bool may_overlap)
      : step_(&step), call_(&call) {
    if (function == nullptr) return;
    const auto& launch = std::get<Launch>(step);
    handle_ = function->handle;
    values_.reserve(launch.arguments.size());  // `pointers_` points into both
    maps_.reserve(static_cast<size_t>(std::ranges::count_if(
        launch.arguments, [](const Argument& argument) { return std::holds_alternative<TensorMap>(argument); })));
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      if (const auto* map = std::get_if<TensorMap>(&launch.arguments[i])) {
        pointers_.push_back(&maps_.emplace_back(encode(*map, call)));
      } else {
        pointers_.push_back(
            &values_.emplace_back(argument_bits(launch.arguments[i], function->traits.parameters[i], call)));
      }
    }
    if (volume(launch.cluster) > 1) {
      attributes_.push_back({.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION});
      attributes_.back().value.clusterDim = {narrow(launch.cluster[0]), narrow(launch.cluster[1]),
                                             narrow(launch.cluster[2])};
    }
    if (launch.cooperative) {
      attributes_.push_back({.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE});
      attributes_.back().value.cooperative = 1;
    }
    overlaps_ = launch.dependent && may_overlap;
    if (overlaps_) {
      attributes_.push_back({.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION});
      attributes_.back().value.programmaticStreamSerializationAllowed = 1;
    }
  }

  // Work between a dependent launch and the step before it would hide a race of the two.
  [[nodiscard]] bool is_independent_launch() const {
    const auto* launch = std::get_if<Launch>(step_);
    return launch != nullptr && !overlaps_;
  }

  void enqueue() {
    const auto* launch = std::get_if<Launch>(step_);
    if (launch == nullptr) return enqueue_gemm(std::get<Gemm>(*step_), *call_);
    const CUlaunchConfig config{narrow(launch->grid[0]),      narrow(launch->grid[1]),
                                narrow(launch->grid[2]),      narrow(launch->block[0]),
                                narrow(launch->block[1]),     narrow(launch->block[2]),
                                narrow(launch->shared_bytes), nullptr,
                                attributes_.data(),           static_cast<unsigned>(attributes_.size())};
    check(driver().cuLaunchKernelEx(&config, handle_, pointers_.data(), nullptr), launch->kernel);
  }

 private:
  static unsigned narrow(int64_t value) { return static_cast<unsigned>(value); }

  const Step* step_;
  const Bindings* call_;
  CUfunction handle_ = nullptr;
  bool overlaps_ = false;
  std::vector<uint64_t> values_;
  std::vector<CUtensorMap> maps_;
  std::vector<void*> pointers_;
  std::vector<CUlaunchAttribute> attributes_;
};

GpuModule::GpuModule(Device& device, Program program) : device_(device), program_(std::move(program)) {}

CUmodule GpuModule::image(size_t index) {
  std::shared_ptr<CUmod_st>& loaded = images_[index];
  if (!loaded) {
    CUmodule module = nullptr;
    check(driver().cuModuleLoadData(&module, program_.images.at(index).data()), "loading the compiled code");
    loaded.reset(module, driver().cuModuleUnload);
  }
  return loaded.get();
}

const GpuModule::Function& GpuModule::function(const std::string& kernel) {
  if (const auto known = functions_.find(kernel); known != functions_.end()) return known->second;
  const CompiledKernel& compiled = program_.kernel(kernel);
  CUfunction handle = nullptr;
  check(driver().cuModuleGetFunction(&handle, image(compiled.image), compiled.symbol.c_str()), "finding the kernel");
  CUdeviceptr signature = 0;
  check(driver().cuModuleGetGlobal(&signature, nullptr, image(compiled.image), compiled.signature_symbol.c_str()),
        "finding the kernel's signature");

  const auto get = [&](CUfunction_attribute attribute) {
    int value = 0;
    check(driver().cuFuncGetAttribute(&value, attribute, handle), "reading the kernel's limits");
    return value;
  };
  const auto set = [&](CUfunction_attribute attribute, int64_t value) {
    check(driver().cuFuncSetAttribute(handle, attribute, static_cast<int>(value)), "raising the kernel's limits");
  };
  const KernelTraits traits{.parameters = decode_signature(device_.download({signature, kSignatureBytes})),
                            .max_threads = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                            .shared_bytes = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                            .registers = get(CU_FUNC_ATTRIBUTE_NUM_REGS),
                            .waits_for_previous_step = compiled.usage.waits_for_previous_step};
  set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, device_.info().shared_bytes - traits.shared_bytes);
  if (device_.info().capability >= 90) set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  return functions_[kernel] = {handle, traits};
}

Words GpuModule::plan(const Words& request) {
  CUfunction entry = nullptr;
  check(driver().cuModuleGetFunction(&entry, image(0), "hone_plan_entry"), "finding the plan");
  Allocation words = device_.allocate(kPlanWordLimit * sizeof(int64_t));
  Allocation asked = device_.allocate(request.size() * sizeof(int64_t));
  device_.upload(asked.span, as_text(request));
  device_.fill({words.span.address, sizeof(int64_t)}, 0);

  const CUlaunchConfig one_thread{1, 1, 1, 1, 1, 1};
  std::array<void*, 2> arguments{&words.span.address, &asked.span.address};
  check(driver().cuLaunchKernelEx(&one_thread, entry, arguments.data(), nullptr), "running the plan");
  const size_t count = from_text<size_t>(device_.download({words.span.address, sizeof(int64_t)})).front();
  return from_text<int64_t>(device_.download({words.span.address, std::min(count, kPlanWordLimit) * sizeof(int64_t)}));
}

std::vector<GpuModule::ReadyStep> GpuModule::prepare(const Plan& plan, std::span<const Bindings> calls) {
  std::vector<ReadyStep> steps;
  steps.reserve(plan.steps.size() * calls.size());
  for (const Bindings& call : calls) {
    for (const Step& step : plan.steps) {
      // A first step that overlapped would race with whatever the caller has queued, and hide from the timer.
      const bool may_overlap = &step != plan.steps.data() && device_.info().capability >= 90;
      const auto* launch = std::get_if<Launch>(&step);
      steps.emplace_back(step, call, launch != nullptr ? &function(launch->kernel) : nullptr, may_overlap);
    }
  }
  return steps;
}

void GpuModule::flush_cache() {
  const Allocation filler = device_.allocate(std::max(kFlushBytes, static_cast<size_t>(2 * device_.info().l2_bytes)));
  device_.fill(filler.span, 42);
}

Micros GpuModule::run(const Schedule& schedule, std::span<const Bindings> calls, bool cold) {
  std::vector<ReadyStep> steps = prepare(schedule.plan, calls);
  Event start;
  Event end;
  if (cold) flush_cache();
  start.record();
  for (ReadyStep& step : steps) step.enqueue();
  end.record();
  return end.since(start);
}

Micros GpuModule::run_poisoned(const Schedule& schedule, std::span<const Bindings> calls) {
  std::vector<ReadyStep> steps = prepare(schedule.plan, calls);
  Event start;
  Event end;
  start.record();
  for (ReadyStep& step : steps) {
    if (step.is_independent_launch()) device_.poison_shared_memory();
    step.enqueue();
  }
  end.record();
  return end.since(start);
}

std::vector<Micros> GpuModule::profile(const Schedule& schedule, const Bindings& call) {
  std::vector<ReadyStep> steps = prepare(schedule.plan, {&call, 1});
  std::vector<Event> marks(steps.size() + 1);
  for (int i = 0; i < 8; ++i) flush_cache();  // gives the host a head start, so that steps do not wait for it
  marks[0].record();
  for (size_t i = 0; i < steps.size(); ++i) {
    steps[i].enqueue();
    marks[i + 1].record();
  }
  std::vector<Micros> times;
  for (size_t i = 0; i < steps.size(); ++i) times.push_back(marks[i + 1].since(marks[i]));
  return times;
}

// Rows of kMostPhases sums, as hone/profiler.cuh has them.
Span GpuModule::phase_cycles(const std::string& kernel) {
  CUdeviceptr address = 0;
  size_t bytes = 0;
  check(driver().cuModuleGetGlobal(&address, &bytes, image(program_.kernel(kernel).image), "hone_phase_cycles"),
        "finding the phases' clocks");
  return {address, bytes};
}

Costs GpuModule::costs(const Schedule& schedule, const Bindings& call, const std::string& /*kernel*/) {
  std::vector<ReadyStep> steps = prepare(schedule.plan, {&call, 1});
  Costs costs{std::vector<uint64_t>(steps.size() * kMostPhases)};
  flush_cache();
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto* launch = std::get_if<Launch>(&schedule.plan.steps[i]);
    if (launch == nullptr) {
      steps[i].enqueue();
      continue;
    }
    const Span table = phase_cycles(launch->kernel);
    device_.fill(table, 0);
    steps[i].enqueue();
    const std::vector<uint64_t> cycles = from_text<uint64_t>(device_.download(table));
    for (size_t j = 0; j < cycles.size(); ++j) costs.phases[i * kMostPhases + j % kMostPhases] += cycles[j];
  }
  return costs;
}

}  // namespace hone::gpu
