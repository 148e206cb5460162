#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/device_info.h"
#include "core/settings.h"

namespace hone::ssh {

// What a host has, or for each part that it lacks, why and what to do.
struct HostReport {
  struct Card {
    std::string name;
    std::optional<DeviceInfo> device;
    std::string failure;
  };

  std::string name;
  std::string failure;  // to log in and start hone; the rest is then empty
  std::vector<Card> cards;
  std::string python;  // that has PyTorch
  std::string python_failure;
};

// Logs in, opens each card or the emulator, and imports PyTorch.
HostReport inspect_host(const std::string& address, const Settings& settings, bool emulated);

}  // namespace hone::ssh
