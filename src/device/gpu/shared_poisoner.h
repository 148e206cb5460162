#pragma once

#include <random>

#include "device/device.h"
#include "executor/driver.h"

namespace hone::gpu {

// A block's shared memory starts with what the last block left there, which is often zeros, or the very values that it
// should have written itself. This leaves poison instead.
class SharedPoisoner {
 public:
  explicit SharedPoisoner(const DeviceInfo& card);

  void enqueue();

 private:
  CUfunction kernel_ = nullptr;
  unsigned blocks_, bytes_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace hone::gpu
