#pragma once

#include "device/device.h"
#include "executor/driver.h"

namespace hone::gpu {

// Notices another process's kernels by their effect. Processes take turns on a GPU, so a kernel that only reads the
// clock sees it jump whenever it loses its turn. NVML's list of processes would not do: it is empty in most
// containers, and it has idle processes too, such as another hone that waits for the card.
class ContentionProbe {
 public:
  ContentionProbe();

  // Takes 5 ms. Always false where the driver cannot compile PTX.
  bool is_contended(Device& device) const;

 private:
  CUfunction kernel_ = nullptr;  // its module lasts as long as the context
};

}  // namespace hone::gpu
