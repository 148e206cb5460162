#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/contract.h"
#include "core/units.h"

namespace hone {

struct DeviceInfo {
  std::string name;
  std::string driver;
  bool emulated = false;
  int capability = 0;  // 90 for compute capability 9.0
  int multiprocessors = 0;
  int64_t shared_bytes = 0;  // the most that one block can have
  int64_t l2_bytes = 0;
  int64_t memory_bytes = 0;

  // Measured ceilings. Zero where there are none.
  double bytes_per_second = 0;
  double flops_per_second = 0;  // FP16 matrix products

  int driver_version = 0;  // the newest CUDA that the driver supports: 12080 for 12.8

  [[nodiscard]] std::string architecture() const;  // "sm_90a"

  // The least time that moving the tensors once, or doing the arithmetic, could take.
  [[nodiscard]] Micros floor(const Contract& contract, const Shape& shape) const;
};

// Both throw Error, with what to do, unless kernels that CUDA `cuda_major` has compiled can run there.
void require_supported(const DeviceInfo& gpu, int cuda_major);
void require_driver(int driver_version, int cuda_major);

// The cards that GPU MODE's boards run on, by the boards' names for them, and what a plan sees of each.
std::vector<std::string> board_card_names();
const DeviceInfo& board_card(const std::string& name);

}  // namespace hone
