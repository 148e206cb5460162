#pragma once

#include <string>
#include <vector>

#include "core/contract.h"

namespace hone {

// A tensor's bytes on the host, to say where it is wrong.
struct HostTensor {
  Tensor tensor;
  std::vector<int64_t> sizes;
  std::string bytes;

  [[nodiscard]] size_t count() const { return bytes.size() / traits(tensor.element).bytes; }
  [[nodiscard]] double at(size_t index) const;
  [[nodiscard]] std::string place(size_t index) const;  // "out[3, 17]"

  void flip_infinities();
};

// The bytes of one element. A type that has no infinity gives NaN for it.
std::string non_finite_bytes(Element element, bool infinite);

// Each names a place, what is there, and how many elements are like it.
std::string describe_non_finite(const HostTensor& found);
std::string describe_changed_bits(const HostTensor& first, const HostTensor& second);

// Tells of the output that is furthest from the general kernel's. Empty if they are all the same.
std::string describe_difference(const std::vector<HostTensor>& found, const std::vector<HostTensor>& general);

}  // namespace hone
