#include "commands/doctor_hosts.h"

#include <fmt/core.h>

#include "pool/sources.h"
#include "pool/ssh/inspect.h"
#include "support/parallel.h"

namespace hone {

std::string describe_device(const DeviceInfo& device) {
  if (device.emulated) return "the emulator";
  return fmt::format("{}, {}, {} GiB, driver for {}", device.name, device.architecture(), device.memory_bytes >> 30,
                     device.driver);
}

std::vector<Finding> examine_hosts(const Settings& settings, bool needs_torch) {
  if (!uses_ssh(settings)) return {};
  std::vector<ssh::HostReport> hosts(settings.workers.size());
  parallel_for(hosts.size(), static_cast<int>(hosts.size()), [&](size_t i) {
    hosts[i] = ssh::inspect_host(settings.workers[i], settings, *remote_emulation(settings));
  });

  std::vector<Finding> findings;
  std::optional<DeviceInfo> first;
  for (const ssh::HostReport& host : hosts) {
    if (!host.failure.empty()) {
      findings.push_back({host.name, Finding::Status::error, host.failure});
      continue;
    }
    for (const auto& [name, device, failure] : host.cards) {
      if (!first) first = device;
      if (!device) {
        findings.push_back({name, Finding::Status::error, failure});
      } else if (const std::string difference = difference_in_kind(*first, *device); !difference.empty()) {
        findings.push_back({name, Finding::Status::warning, "left out: " + difference});
      } else {
        findings.push_back({name, Finding::Status::ok, describe_device(*device)});
      }
    }
    const Status without = needs_torch ? Finding::Status::error : Finding::Status::missing;
    findings.push_back(host.python.empty() ? Finding{host.name + " pytorch", without, host.python_failure}
                                           : Finding{host.name + " pytorch", Finding::Status::ok, "in " + host.python});
  }
  return findings;
}

}  // namespace hone
