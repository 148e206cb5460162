#include "executor/gpu_code.h"

#include <algorithm>
#include <array>

#include "executor/arguments.h"

namespace hone::gpu {

GpuCode::GpuCode(DeviceInfo card, Program program) : card_(std::move(card)), program_(std::move(program)) {
  CUstream stream = nullptr;
  check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "creating a stream");
  stream_.reset(stream, driver().cuStreamDestroy);
}

void GpuCode::add_kernel(CompiledKernel kernel, std::string_view image) {
  std::vector<std::string>& images = program_.images;
  kernel.image = static_cast<size_t>(std::ranges::find(images, image) - images.begin());
  if (kernel.image == images.size()) images.emplace_back(image);
  program_.kernels.push_back(std::move(kernel));
}

CUmodule GpuCode::image(size_t index) {
  std::shared_ptr<CUmod_st>& loaded = images_[index];
  if (!loaded) {
    CUmodule module = nullptr;
    check(driver().cuModuleLoadData(&module, program_.images.at(index).data()), "loading the compiled code");
    loaded.reset(module, driver().cuModuleUnload);
  }
  return loaded.get();
}

Span GpuCode::variable(const std::string& kernel, const std::string& name) {
  CUdeviceptr address = 0;
  size_t bytes = 0;
  check(driver().cuModuleGetGlobal(&address, &bytes, image(program_.kernel(kernel).image), name.c_str()),
        "finding " + name);
  return {address, bytes};
}

std::string GpuCode::download(Span from) {
  std::string bytes(from.bytes, '\0');
  check(driver().cuMemcpyDtoHAsync(bytes.data(), from.address, from.bytes, stream_.get()), "copying from the GPU");
  check(driver().cuStreamSynchronize(stream_.get()), "copying from the GPU");
  return bytes;
}

const Function& GpuCode::function(const std::string& kernel) {
  if (const auto known = functions_.find(kernel); known != functions_.end()) return known->second;
  const CompiledKernel& compiled = program_.kernel(kernel);
  CUfunction handle = nullptr;
  check(driver().cuModuleGetFunction(&handle, image(compiled.image), compiled.symbol.c_str()), "finding the kernel");
  const Span signature{variable(kernel, compiled.signature_symbol).address, kSignatureBytes};

  const auto get = [&](CUfunction_attribute attribute) {
    int value = 0;
    check(driver().cuFuncGetAttribute(&value, attribute, handle), "reading the kernel's limits");
    return value;
  };
  const auto set = [&](CUfunction_attribute attribute, int64_t value) {
    check(driver().cuFuncSetAttribute(handle, attribute, static_cast<int>(value)), "raising the kernel's limits");
  };
  const KernelTraits traits{.parameters = decode_signature(download(signature)),
                            .max_threads = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                            .shared_bytes = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                            .registers = get(CU_FUNC_ATTRIBUTE_NUM_REGS),
                            .waits_for_previous_step = compiled.usage.waits_for_previous_step};
  set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, card_.shared_bytes - traits.shared_bytes);
  if (card_.capability >= 90) set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  return functions_[kernel] = {handle, traits};
}

Words GpuCode::plan(const Words& request) {
  CUfunction entry = nullptr;
  check(driver().cuModuleGetFunction(&entry, image(0), "hone_plan_entry"), "finding the plan");
  CUstream stream = stream_.get();
  const std::string_view asked = as_text(request);
  constexpr size_t kPlanBytes = kPlanWordLimit * sizeof(int64_t);
  CUdeviceptr words = 0;
  check(driver().cuMemAllocAsync(&words, kPlanBytes + asked.size(), stream), "allocating GPU memory");
  const std::shared_ptr<void> owner(nullptr, [=](void*) { driver().cuMemFreeAsync(words, stream); });
  CUdeviceptr values = words + kPlanBytes;
  check(driver().cuMemcpyHtoDAsync(values, asked.data(), asked.size(), stream), "copying to the GPU");
  check(driver().cuMemsetD8Async(words, 0, sizeof(int64_t), stream), "filling GPU memory");

  const CUlaunchConfig one_thread{1, 1, 1, 1, 1, 1, 0, stream};
  std::array<void*, 2> arguments{&words, &values};
  check(driver().cuLaunchKernelEx(&one_thread, entry, arguments.data(), nullptr), "running the plan");
  const size_t count = from_text<size_t>(download({words, sizeof(int64_t)})).front();
  return from_text<int64_t>(download({words, std::min(count, kPlanWordLimit) * sizeof(int64_t)}));
}

std::vector<BoundStep> GpuCode::bind(const Plan& plan) {
  std::vector<BoundStep> steps;
  for (const Step& step : plan.steps) {
    const auto* launch = std::get_if<Launch>(&step);
    // A first step that overlapped would race with whatever the caller has queued, and hide from the timer.
    const bool overlaps = launch != nullptr && launch->dependent && !steps.empty() && card_.capability >= 90;
    steps.push_back({&step, launch != nullptr ? &function(launch->kernel) : nullptr, overlaps});
  }
  return steps;
}

}  // namespace hone::gpu
