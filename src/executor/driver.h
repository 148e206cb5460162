#pragma once

#include <cuda.h>

#include <memory>
#include <string_view>

#include "core/device_info.h"
#include "support/library.h"

namespace hone::gpu {

// What every release of the driver has. Constructing it starts the driver, and finds a card.
struct StartedDriver {
  StartedDriver();

  SharedLibrary library;
  HONE_IMPORT(library, cuInit);
  HONE_IMPORT(library, cuDriverGetVersion);
  HONE_IMPORT(library, cuDeviceGetCount);
  int version = 0;  // 12080 for CUDA 12.8
};

struct Driver : StartedDriver {
  HONE_IMPORT(library, cuGetErrorString);
  HONE_IMPORT(library, cuDeviceGet);
  HONE_IMPORT(library, cuDeviceGetName);
  HONE_IMPORT(library, cuDeviceGetUuid);
  HONE_IMPORT(library, cuDeviceGetPCIBusId);
  HONE_IMPORT(library, cuDeviceGetAttribute);
  HONE_IMPORT(library, cuDeviceTotalMem);
  HONE_IMPORT(library, cuDeviceGetDefaultMemPool);
  HONE_IMPORT(library, cuDevicePrimaryCtxRetain);
  HONE_IMPORT(library, cuCtxGetCurrent);
  HONE_IMPORT(library, cuCtxSetCurrent);
  HONE_IMPORT(library, cuStreamCreate);
  HONE_IMPORT(library, cuStreamDestroy);
  HONE_IMPORT(library, cuStreamSynchronize);
  HONE_IMPORT(library, cuThreadExchangeStreamCaptureMode);
  HONE_IMPORT(library, cuMemPoolSetAttribute);
  HONE_IMPORT(library, cuMemAllocAsync);
  HONE_IMPORT(library, cuMemFreeAsync);
  HONE_IMPORT(library, cuMemsetD8Async);
  HONE_IMPORT(library, cuMemcpyDtoDAsync);
  HONE_IMPORT(library, cuMemcpyHtoD);
  HONE_IMPORT(library, cuMemcpyDtoH);
  HONE_IMPORT(library, cuMemcpyHtoDAsync);
  HONE_IMPORT(library, cuMemcpyDtoHAsync);
  HONE_IMPORT(library, cuModuleLoadData);
  HONE_IMPORT(library, cuModuleUnload);
  HONE_IMPORT(library, cuModuleGetFunction);
  HONE_IMPORT(library, cuModuleGetGlobal);
  HONE_IMPORT(library, cuFuncGetAttribute);
  HONE_IMPORT(library, cuFuncSetAttribute);
  HONE_IMPORT(library, cuLaunchKernelEx);
  HONE_IMPORT(library, cuTensorMapEncodeTiled);
  HONE_IMPORT(library, cuEventCreate);
  HONE_IMPORT(library, cuEventDestroy);
  HONE_IMPORT(library, cuEventRecord);
  HONE_IMPORT(library, cuEventSynchronize);

  // The header's name for it is the newer one from CUDA 12.8 on, whatever the driver is.
  decltype(&::cuEventElapsedTime) elapsed_time =
      library.symbol<decltype(elapsed_time)>(version >= 12080 ? "cuEventElapsedTime_v2" : "cuEventElapsedTime");
};

// Throws NoGpuError without a driver or a card, and a plain Error if the driver is too old or does not start.
const Driver& driver();

// Throws a Fault that says whose fault it is: a kernel's (crashed), a launch's (bad_plan) or the machine's
// (inconclusive).
void check(CUresult result, std::string_view doing);

// Throws Error if hone cannot use the card.
DeviceInfo describe_card(CUdevice card);

class Event {
 public:
  Event();

  void record();
  [[nodiscard]] Micros since(const Event& start) const;  // waits for this event

 private:
  std::shared_ptr<CUevent_st> event_;
};

}  // namespace hone::gpu
