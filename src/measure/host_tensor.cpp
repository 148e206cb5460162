#include "measure/host_tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace hone {
namespace {

constexpr double kQuietNan = std::numeric_limits<double>::quiet_NaN(),
                 kInfinity = std::numeric_limits<double>::infinity();

// The value of a narrow float, taken as finite.
double narrow_value(uint64_t bits, int exponent_bits, int fraction_bits) {
  const auto fraction = static_cast<int>(bits & ((1U << fraction_bits) - 1));
  const auto exponent = static_cast<int>(bits >> fraction_bits & ((1U << exponent_bits) - 1));
  const double size = std::ldexp(fraction + (exponent > 0 ? 1 << fraction_bits : 0),
                                 std::max(exponent, 1) - (1 << (exponent_bits - 1)) + 1 - fraction_bits);
  return (bits >> (exponent_bits + fraction_bits)) != 0 ? -size : size;
}

struct Difference {
  size_t index = 0;
  double size = 0;
  double scale = 0;  // the largest of the wanted values

  [[nodiscard]] double relative() const { return size == 0 ? 0 : size / scale; }
};

Difference largest_difference(const HostTensor& found, const HostTensor& wanted) {
  Difference largest;
  for (size_t i = 0; i < found.count(); ++i) {
    largest.scale = std::max(largest.scale, std::abs(wanted.at(i)));
    const double size = std::abs(found.at(i) - wanted.at(i));
    if (size > largest.size) largest = {i, size, largest.scale};
  }
  return largest;
}

struct Matches {
  size_t first = 0, count = 0;
};

template <typename Predicate>
Matches find_elements(const HostTensor& tensor, Predicate matches) {
  Matches found;
  for (size_t i = 0; i < tensor.count(); ++i) {
    if (matches(i) && found.count++ == 0) found.first = i;
  }
  return found;
}

}  // namespace

double HostTensor::at(size_t index) const {
  const size_t width = traits(tensor.element).bytes;
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes.at(index * width), width);
  switch (tensor.element) {
    case Element::f64:
      return std::bit_cast<double>(bits);
    case Element::f32:
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case Element::bf16:
      return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case Element::f16:
      if ((bits & 0x7c00) != 0x7c00) return narrow_value(bits, 5, 10);
      return (bits & 0x3ff) != 0 ? kQuietNan : std::copysign(kInfinity, narrow_value(bits, 5, 10));
    case Element::f8:
      return (bits & 0x7f) == 0x7f ? kQuietNan : narrow_value(bits, 4, 3);
    default:
      if (!traits(tensor.element).name.starts_with('i')) return static_cast<double>(bits);
      return static_cast<double>(static_cast<int64_t>(bits << (64 - 8 * width)) >> (64 - 8 * width));
  }
}

std::string HostTensor::place(size_t index) const {
  std::vector<size_t> indices(sizes.size());
  for (size_t axis = sizes.size(); axis-- > 0; index /= sizes[axis]) indices[axis] = index % sizes[axis];
  return sizes.empty() ? tensor.name : fmt::format("{}[{}]", tensor.name, fmt::join(indices, ", "));
}

void HostTensor::flip_infinities() {
  const size_t width = traits(tensor.element).bytes;
  for (size_t i = 0; i < count(); ++i) {
    if (std::isinf(at(i))) bytes[(i + 1) * width - 1] ^= '\x80';
  }
}

std::string non_finite_bytes(Element element, bool infinite) {
  uint64_t bits = 0x7f;
  if (element == Element::f64) bits = std::bit_cast<uint64_t>(infinite ? kInfinity : kQuietNan);
  if (element == Element::f32) bits = infinite ? 0x7f800000 : 0x7fc00000;
  if (element == Element::bf16) bits = infinite ? 0x7f80 : 0x7fc0;
  if (element == Element::f16) bits = infinite ? 0x7c00 : 0x7e00;
  return {reinterpret_cast<const char*>(&bits), traits(element).bytes};
}

std::string describe_non_finite(const HostTensor& found) {
  const Matches stray = find_elements(found, [&](size_t i) { return !std::isfinite(found.at(i)); });
  return fmt::format(
      "{} holds NaN or infinity (so does memory that nothing has written) in {} of {} elements, first {}",
      found.tensor.name, stray.count, found.count(), found.place(stray.first));
}

std::string describe_changed_bits(const HostTensor& first, const HostTensor& second) {
  const size_t width = traits(first.tensor.element).bytes;
  const Matches changed = find_elements(
      first, [&](size_t i) { return first.bytes.compare(i * width, width, second.bytes, i * width, width) != 0; });
  return fmt::format("{} is {:.9g} and then {:.9g}; {} of {} elements differ", first.place(changed.first),
                     first.at(changed.first), second.at(changed.first), changed.count, first.count());
}

std::string describe_difference(const std::vector<HostTensor>& found, const std::vector<HostTensor>& general) {
  std::vector<Difference> differences;
  for (size_t i = 0; i < found.size(); ++i) differences.push_back(largest_difference(found[i], general[i]));
  const auto worst = std::ranges::max_element(differences, {}, &Difference::relative);
  if (worst->size == 0) return "";
  const HostTensor &got = found[worst - differences.begin()], &wanted = general[worst - differences.begin()];
  const Matches far =
      find_elements(got, [&](size_t i) { return std::abs(got.at(i) - wanted.at(i)) > worst->size / 10; });
  return fmt::format("{} is {:.7g} where the general kernel has {:.7g}; {} of {} elements are over a tenth as far off",
                     got.place(worst->index), got.at(worst->index), wanted.at(worst->index), far.count, got.count());
}

}  // namespace hone
