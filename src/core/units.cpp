#include "core/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace hone {

std::string format_time(Micros time, bool emulated, std::optional<double> error) {
  const bool small = time.count() < 99.95;
  std::string digits = fmt::format("{:.{}f}", time.count(), small ? 1 : 0);
  for (size_t end = digits.size(); !small && end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits + (emulated ? " µs (emulated)" : " µs") + (error ? fmt::format(" at {:.2f}% error", 100 * *error) : "");
}

std::string format_duration(Seconds duration) {
  const int64_t seconds = std::llround(std::max(0.0, duration.count()));
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
  return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
}

}  // namespace hone
