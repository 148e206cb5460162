#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "device/device.h"

namespace hone::emulator {

// Adds up what the hooks of hone/emulator/costs.h report during one call of a plan.
class CostMeter {
 public:
  // Only the launches of `kernel` are counted by their place in the code.
  explicit CostMeter(std::string kernel) : kernel_(std::move(kernel)) {}

  void start_step(const Step& step);
  void count(const void* code, unsigned phase);

  [[nodiscard]] const std::vector<uint64_t>& phases() const { return phases_; }

  // A line for each piece of code: its cost and then its places, with tabs between them.
  [[nodiscard]] std::string hotspots() const;

 private:
  std::string kernel_;
  bool in_kernel_ = false;
  std::vector<uint64_t> phases_;
  std::unordered_map<const void*, uint64_t> by_code_;
};

// The other side of CostMeter::hotspots(). Any text is safe.
std::vector<Hotspot> read_hotspots(std::string_view text);

}  // namespace hone::emulator
