#include "support/parallel.h"

#include <sched.h>

#include <cmath>
#include <fstream>

#include "support/files.h"
#include "support/text.h"

namespace hone {
namespace {

// Version 2 of control groups keeps "QUOTA PERIOD" in one file, and version 1 in two. No quota is "max" or -1.
std::optional<int> quota_of(const fs::path& group) {
  double quota = 0, period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(static_cast<int>(std::ceil(quota / period))) : std::nullopt;
}

int count_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  std::string membership;
  std::getline(std::ifstream("/proc/self/cgroup"), membership, '\0');
  return std::max(1, std::min(cores, cpu_quota("/sys/fs/cgroup", membership).value_or(cores)));
}

}  // namespace

std::optional<int> cpu_quota(const std::string& root, const std::string& membership) {
  std::optional<int> least;
  for (const std::string& line : split_lines(membership)) {
    const std::vector<std::string> fields = split(line, ':');  // ID:CONTROLLERS:PATH
    if (fields.size() < 3 || (!fields[1].empty() && !contains("," + fields[1] + ",", ",cpu,"))) continue;
    fs::path group = fs::path(root) / fields[1];
    for (const std::string& step : split(fields[2], '/')) {
      const std::optional<int> quota = quota_of(group /= step);
      if (quota) least = std::min(least.value_or(*quota), *quota);
    }
  }
  return least;
}

int core_count() {
  static const int count = count_cores();
  return count;
}

}  // namespace hone
