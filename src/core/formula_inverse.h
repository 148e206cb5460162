#pragma once

// Finding a dimension from a size that depends on it.

#include <cstdint>
#include <optional>

#include "core/formula.h"
#include "core/shape.h"

namespace hone {

// Whether the expression only rises or only falls as that dimension grows from 1, whatever the others are. Then a size
// has at most one value of it, unless another dimension makes its factor 0. Rounding, min and max lose that.
bool is_invertible(const Expression& expression, size_t dim);

// The value of the dimension at which an invertible expression equals `size`, with the others as in `shape`. Nothing
// if there is none, or more than one.
std::optional<int64_t> invert(const Expression& expression, size_t dim, int64_t size, Shape shape);

}  // namespace hone
