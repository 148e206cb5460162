#include "executor/driver.h"

#include <fmt/core.h>

#include <array>

#include "core/no_gpu_error.h"
#include "core/outcome.h"

namespace hone::gpu {
namespace {

Outcome blame(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_LAUNCH_FAILED:
      return Outcome::crashed;
    case CUDA_ERROR_LAUNCH_TIMEOUT:
      return Outcome::timeout;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_NOT_FOUND:
      return Outcome::bad_plan;
    default:
      return Outcome::inconclusive;
  }
}

SharedLibrary load_driver() {
  try {
    return SharedLibrary({"libcuda.so.1"});
  } catch (const Error& error) {
    throw NoGpuError("no NVIDIA driver was found ({})", error.what());
  }
}

}  // namespace

StartedDriver::StartedDriver() : library(load_driver()) {
  cuDriverGetVersion(&version);
  const CUresult started = cuInit(0);
  if (started == CUDA_ERROR_STUB_LIBRARY) throw NoGpuError("no NVIDIA driver was found, only the toolkit's stub of it");
  int count = 0;
  if (started == CUDA_ERROR_NO_DEVICE ||
      (started == CUDA_SUCCESS && cuDeviceGetCount(&count) == CUDA_SUCCESS && count == 0)) {
    throw NoGpuError("the NVIDIA driver sees no GPU");
  }
  require_driver(version, CUDA_VERSION / 1000);
  if (started == CUDA_SUCCESS) return;
  HONE_IMPORT(library, cuGetErrorString);
  const char* message = nullptr;
  cuGetErrorString(started, &message);
  throw Error("the NVIDIA driver does not start: {} (error {}); see whether `nvidia-smi` works",
              message != nullptr ? message : "unknown error", static_cast<int>(started));
}

const Driver& driver() {
  static const Driver instance;
  return instance;
}

void check(CUresult result, std::string_view doing) {
  if (result == CUDA_SUCCESS) return;
  const char* message = "unknown error";
  driver().cuGetErrorString(result, &message);
  // A kernel's fault surfaces in whichever call comes next, so that call's name would mislead.
  const Outcome outcome = blame(result);
  throw Fault(outcome, outcome == Outcome::crashed ? message : fmt::format("{}: {}", doing, message));
}

DeviceInfo describe_card(CUdevice card) {
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    check(driver().cuDeviceGetAttribute(&value, which, card), "reading the GPU's properties");
    return value;
  };
  std::array<char, 256> name{};
  size_t memory = 0;
  const int version = driver().version;
  check(driver().cuDeviceGetName(name.data(), name.size(), card), "reading the GPU's name");
  check(driver().cuDeviceTotalMem(&memory, card), "reading the GPU's memory size");
  DeviceInfo info{.name = name.data(),
                  .driver = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10),
                  .capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                  .multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                  .shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
                  .l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
                  .memory_bytes = static_cast<int64_t>(memory),
                  .driver_version = version};
  require_supported(info, CUDA_VERSION / 1000);
  return info;
}

Event::Event() {
  CUevent event = nullptr;
  check(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), "creating an event");
  event_.reset(event, driver().cuEventDestroy);
}

void Event::record() { check(driver().cuEventRecord(event_.get(), nullptr), "recording an event"); }

Micros Event::since(const Event& start) const {
  check(driver().cuEventSynchronize(event_.get()), "waiting for the GPU");
  float milliseconds = 0;
  check(driver().elapsed_time(&milliseconds, start.event_.get(), event_.get()), "reading an event");
  return Micros(milliseconds * 1e3);
}

}  // namespace hone::gpu
