#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/problem.h"

namespace hone {

// The shapes at which a package runs a problem's kernels.
struct ShapeRange {
  Shape least, most;
  size_t most_bytes = 0;  // of a call's tensors together

  [[nodiscard]] bool holds(const Contract& contract, const Shape& shape) const;
};

// What a user writes as "n=1:4096", "qr.n=1:4096" or "MiB=500".
struct RangeWish {
  std::string problem;  // empty for each that has the dimension
  std::string dim;      // empty for the bytes
  int64_t least = 1, most = 0;

  [[nodiscard]] bool concerns(const Problem& candidate) const;
};

RangeWish parse_range_wish(const std::string& text);  // throws UsageError

// Somewhat beyond the problem's cases that this kind of device runs, unless a wish says otherwise.
ShapeRange range_for(const Problem& problem, bool emulated, const std::vector<RangeWish>& wishes);

// The listed shapes within the range, and then up to `count` seeded ones. Those favour its edges, and sizes at and next
// to multiples of powers of two. A larger count only adds to the end.
std::vector<Shape> sweep_shapes(const Problem& problem, const ShapeRange& range, uint64_t seed, size_t count);

}  // namespace hone
