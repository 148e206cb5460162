#pragma once

// The formulas of problem.yaml, which give a tensor's sizes and the flops from the dimensions of a shape.
//
//   sum      product, and any more after + or -
//   product  factor, and any more after * or /
//   factor   a number, a dimension, -factor, (sum), floor(sum), ceil(sum), min(sum, sum, ...) or max(sum, sum, ...)
//
// Division is exact: 5 / 2 is two and a half. Only floor and ceil round.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

constexpr size_t kFormulaLengthLimit = 1000, kFormulaDepthLimit = 32;

struct Expression {
  enum class Kind { number, dimension, negate, add, subtract, multiply, divide, min, max, floor, ceil };

  Kind kind = Kind::number;
  std::vector<Expression> operands;  // one for negate, floor and ceil; two or more for min and max; else two or none
  std::string text;                  // a number, or a dimension's name
  size_t dim = 0;                    // a dimension's place in the shape

  [[nodiscard]] bool uses(size_t dimension) const;
};

// Throws a UsageError that quotes the formula and names the mistake.
Expression parse_formula(std::string_view formula, const std::vector<std::string>& dims);

}  // namespace hone
