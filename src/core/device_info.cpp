#include "core/device_info.h"

#include <algorithm>

#include "support/error.h"

namespace hone {
namespace {

constexpr int64_t kKiB = 1 << 10, kMiB = 1 << 20, kGiB = 1 << 30;

const std::vector<DeviceInfo> kBoardCards{
    {"B200", "none", false, 100, 148, 227 * kKiB, 126 * kMiB, 178 * kGiB},
    {"H100", "none", false, 90, 132, 227 * kKiB, 50 * kMiB, 79 * kGiB},
    {"A100", "none", false, 80, 108, 163 * kKiB, 40 * kMiB, 79 * kGiB},
    {"L4", "none", false, 89, 58, 99 * kKiB, 48 * kMiB, 22 * kGiB},
};

}  // namespace

std::vector<std::string> board_card_names() {
  std::vector<std::string> names;
  std::ranges::transform(kBoardCards, std::back_inserter(names), &DeviceInfo::name);
  return names;
}

const DeviceInfo& board_card(const std::string& name) {
  return kBoardCards.at(
      static_cast<size_t>(std::ranges::find(kBoardCards, name, &DeviceInfo::name) - kBoardCards.begin()));
}

void require_supported(const DeviceInfo& gpu, int cuda_major) {
  if (gpu.capability < 80) {
    throw Error(
        "the {} has compute capability {}.{}, and hone needs 8.0 or more (an A100, an RTX 3060 or anything newer)",
        gpu.name, gpu.capability / 10, gpu.capability % 10);
  }
  require_driver(gpu.driver_version, cuda_major);
}

void require_driver(int driver_version, int cuda_major) {
  const int major = driver_version / 1000;
  if (major >= cuda_major) return;
  throw Error(
      "the NVIDIA driver supports CUDA {}.{}, and hone was built for CUDA {}; upgrade the driver to release {} or "
      "newer{}",
      major, driver_version % 1000 / 10, cuda_major, cuda_major > 12 ? 580 : 525,
      major >= 12 ? fmt::format(", or rebuild hone with CUDA_HOME set to a CUDA {} Toolkit", major) : "");
}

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
