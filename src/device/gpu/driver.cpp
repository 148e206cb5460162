#include "device/gpu/driver.h"

#include <fmt/core.h>

#include "model/outcome.h"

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
    case CUDA_ERROR_NOT_FOUND:
      return Outcome::bad_plan;
    default:
      return Outcome::inconclusive;
  }
}

}  // namespace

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

Event::Event() {
  CUevent event = nullptr;
  check(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), "creating an event");
  event_.reset(event, driver().cuEventDestroy);
}

void Event::record() { check(driver().cuEventRecord(event_.get(), nullptr), "recording an event"); }

Micros Event::since(const Event& start) const {
  check(driver().cuEventSynchronize(event_.get()), "waiting for the GPU");
  float milliseconds = 0;
  check(driver().cuEventElapsedTime(&milliseconds, start.event_.get(), event_.get()), "reading an event");
  return Micros(milliseconds * 1e3);
}

}  // namespace hone::gpu
