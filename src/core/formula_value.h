#pragma once

#include <cstdint>
#include <optional>

#include "core/formula.h"
#include "core/shape.h"

namespace hone {

// In lowest terms, with a positive denominator.
struct Fraction {
  int64_t numerator = 0, denominator = 1;
};

// Nothing after a division by zero, or if a step needs over 64 bits.
std::optional<Fraction> exact_value(const Expression& expression, const Shape& shape);

// The exact value where there is one, and else what floating point gives, which may not be finite.
double real_value(const Expression& expression, const Shape& shape);

}  // namespace hone
