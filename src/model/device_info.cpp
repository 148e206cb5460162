#include "model/device_info.h"

#include <algorithm>

namespace hone {

std::string DeviceInfo::architecture() const {
  return "sm_" + std::to_string(capability) + (capability >= 90 ? "a" : "");
}

Micros DeviceInfo::floor(const Contract& contract, const Shape& shape) const {
  const auto bytes =
      static_cast<double>(contract.bytes(contract.inputs, shape) + contract.bytes(contract.outputs, shape));
  const double moving = bytes_per_second > 0 ? bytes / bytes_per_second : 0;
  const double computing = flops_per_second > 0 ? contract.evaluate(contract.flops, shape) / flops_per_second : 0;
  return Seconds(std::max(moving, computing));
}

}  // namespace hone
