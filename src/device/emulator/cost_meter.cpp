#include "device/emulator/cost_meter.h"

#include <dlfcn.h>

#include <array>
#include <cstring>

#include "support/error.h"
#include "support/text.h"

namespace hone::emulator {
namespace {

// AddressSanitizer is loaded in any case, and reads the images' line numbers for its own reports.
std::string places_of_call(const void* return_address) {
  using Symbolize = void (*)(const void* code, const char* format, char* texts, size_t bytes);
  static const auto symbolize = reinterpret_cast<Symbolize>(dlsym(RTLD_DEFAULT, "__sanitizer_symbolize_pc"));
  if (symbolize == nullptr) throw Error("AddressSanitizer cannot name source lines");
  std::array<char, 4096> texts{};  // one for each inlined call, and then an empty one
  symbolize(return_address, "%s:%l", texts.data(), texts.size() - 1);
  std::string places;
  for (const char* text = texts.data(); *text != '\0'; text += std::strlen(text) + 1) places.append("\t").append(text);
  return places;
}

}  // namespace

void CostMeter::start_step(const Step& step) {
  in_kernel_ = step_name(step) == kernel_;
  phases_.resize(phases_.size() + kMostPhases);
}

void CostMeter::count(const void* code, unsigned phase) {
  ++phases_[phases_.size() - kMostPhases + phase % kMostPhases];
  if (in_kernel_) ++by_code_[code];
}

std::string CostMeter::hotspots() const {
  std::map<std::string, uint64_t> by_places;
  for (const auto& [code, cost] : by_code_) by_places[places_of_call(code)] += cost;
  std::string text;
  for (const auto& [places, cost] : by_places) text += std::to_string(cost) + places + "\n";
  return text;
}

std::vector<Hotspot> read_hotspots(std::string_view text) {
  std::vector<Hotspot> hotspots;
  for (const std::string& line : split_lines(text)) {
    const std::vector<std::string> cells = split(line, '\t');
    if (const std::optional<int64_t> cost = cells.empty() ? std::nullopt : parse_integer(cells.front()))
      hotspots.push_back({{cells.begin() + 1, cells.end()}, static_cast<uint64_t>(*cost)});
  }
  return hotspots;
}

}  // namespace hone::emulator
