#include "core/formula_inverse.h"

#include <algorithm>
#include <limits>

#include "core/formula_value.h"

namespace hone {
namespace {

using Kind = Expression::Kind;

// Whether it is a * dim + b, where a and b do not depend on the dimension.
bool is_linear(const Expression& expression, size_t dim) {
  if (expression.kind == Kind::dimension || !expression.uses(dim)) return true;
  const Expression &first = expression.operands.front(), &last = expression.operands.back();
  const bool adds =
      expression.kind == Kind::add || expression.kind == Kind::subtract || expression.kind == Kind::negate;
  const bool scales = (expression.kind == Kind::multiply && first.uses(dim) != last.uses(dim)) ||
                      (expression.kind == Kind::divide && !last.uses(dim));
  return (adds || scales) &&
         std::ranges::all_of(expression.operands, [&](const Expression& operand) { return is_linear(operand, dim); });
}

// Whether its form shows that it is at least 0 wherever the dimensions are at least 1. So is n - 1.
bool is_never_negative(const Expression& expression) {
  if (expression.kind == Kind::subtract) {
    const Expression &left = expression.operands[0], &right = expression.operands[1];
    return left.kind == Kind::dimension && right.kind == Kind::number && real_value(right, {}) <= 1;
  }
  return expression.kind != Kind::negate && std::ranges::all_of(expression.operands, is_never_negative);
}

// Whether it rises with the dimension, as n * (n + 1) / 2 does, or does not depend on it.
bool rises(const Expression& expression, size_t dim) {
  if (expression.kind == Kind::dimension || !expression.uses(dim)) return true;
  const Expression &first = expression.operands.front(), &last = expression.operands.back();
  switch (expression.kind) {
    case Kind::add:
      return rises(first, dim) && rises(last, dim);
    case Kind::subtract:
      return rises(first, dim) && !last.uses(dim);
    case Kind::multiply:
      return rises(first, dim) && rises(last, dim) && is_never_negative(first) && is_never_negative(last);
    case Kind::divide:
      return rises(first, dim) && !last.uses(dim) && is_never_negative(last);
    default:
      return false;
  }
}

}  // namespace

bool is_invertible(const Expression& expression, size_t dim) {
  return expression.uses(dim) && (is_linear(expression, dim) || rises(expression, dim));
}

std::optional<int64_t> invert(const Expression& expression, size_t dim, int64_t size, Shape shape) {
  const auto excess = [&](int64_t value) {
    shape.dims.at(dim) = value;
    return real_value(expression, shape) - static_cast<double>(size);
  };
  const double slope = excess(2) - excess(1);
  if (slope == 0) return std::nullopt;
  int64_t low = 1;
  for (int64_t high = std::numeric_limits<int>::max(); low < high;) {
    const int64_t middle = (low + high) / 2;
    if (excess(middle) * slope < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (excess(low) == 0) return low;
  return excess(0) == 0 ? std::optional<int64_t>(0) : std::nullopt;
}

}  // namespace hone
