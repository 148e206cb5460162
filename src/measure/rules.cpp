#include "measure/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace hone {
namespace {

// A stress case holds 5 at once, and the emulator needs 4 for each: its own, and those that travel to the kernel and
// back.
constexpr size_t kEmulatorCopies = 20;

}  // namespace

bool Rules::is_deterministic() const { return std::ranges::count(contract.deterministic, accuracy) > 0; }

std::string Rules::lack_of_room(const Shape& shape) const {
  const size_t bytes = tensor_bytes(contract, shape);
  if (memory_bytes == 0 || bytes <= memory_bytes / kEmulatorCopies) return "";
  return fmt::format(
      "{} is too large for the emulator: its tensors take {} MiB, and {} copies of them must fit in limits.memory_mb, "
      "which is {}. Take a smaller shape, or raise the limit",
      to_string(shape), bytes >> 20, kEmulatorCopies, memory_bytes >> 20);
}

size_t tensor_bytes(const Contract& contract, const Shape& shape) {
  return contract.bytes(contract.inputs, shape) + contract.bytes(contract.outputs, shape);
}

double Sample::worst() const { return CaseResult{{}, residuals}.gate_use(); }

Sample uniform_sample(const Contract& contract, double share, const std::string& detail) {
  Sample sample;
  for (const std::string& name : contract.residuals) sample.residuals.push_back({name, share, detail});
  return sample;
}

void require_accuracy(const std::vector<Residual>& residuals) {
  for (const Residual& residual : residuals) {
    if (residual.share <= 1) continue;
    const std::string size =
        std::isinf(residual.share) ? "beyond any bound" : fmt::format("{:.3g} times its bound", residual.share);
    throw Fault(Outcome::wrong, fmt::format("the {} residual is {}{}{}", residual.name, size,
                                            residual.detail.empty() ? "" : ": ", residual.detail));
  }
}

}  // namespace hone
