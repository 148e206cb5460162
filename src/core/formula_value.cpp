#include "core/formula_value.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "support/text.h"

namespace hone {
namespace {

using Kind = Expression::Kind;
__extension__ using Wide = __int128;  // holds any sum of two products of 64-bit integers

std::optional<Fraction> reduced(Wide numerator, Wide denominator) {
  if (denominator == 0) return std::nullopt;
  Wide divisor = denominator;
  for (Wide rest = numerator; rest != 0;) rest = std::exchange(divisor, rest) % rest;
  if ((divisor < 0) != (denominator < 0)) divisor = -divisor;
  numerator /= divisor;
  denominator /= divisor;
  constexpr Wide kMost = std::numeric_limits<int64_t>::max();
  if (numerator > kMost || numerator < -kMost || denominator > kMost) return std::nullopt;
  return Fraction{static_cast<int64_t>(numerator), static_cast<int64_t>(denominator)};
}

// Such as 12, 0.25 or 1e6.
std::optional<Fraction> exact_number(const std::string& text) {
  const std::vector<std::string> parts = split(replace_all(lowercase(text), "+", ""), 'e');
  const size_t point = parts[0].find('.');
  const std::optional<int64_t> digits = parse_integer(replace_all(parts[0], ".", ""));
  const std::optional<int64_t> exponent = parts.size() > 1 ? parse_integer(parts[1]) : 0;
  if (!digits || !exponent) return std::nullopt;
  if (*digits == 0) return Fraction{};
  const int64_t power = *exponent - static_cast<int64_t>(point == std::string::npos ? 0 : parts[0].size() - point - 1);
  if (std::abs(power) > std::numeric_limits<int64_t>::digits10) return std::nullopt;
  Wide scale = 1;
  for (int64_t i = 0; i < std::abs(power); ++i) scale *= 10;
  return power < 0 ? reduced(*digits, scale) : reduced(*digits * scale, 1);
}

Fraction exact_step(Kind kind, Fraction value) {
  const auto [numerator, denominator] = value;
  if (kind == Kind::negate) return {-numerator, denominator};
  const int64_t towards_zero = numerator / denominator, rest = numerator % denominator;
  return {kind == Kind::floor ? towards_zero - (rest < 0 ? 1 : 0) : towards_zero + (rest > 0 ? 1 : 0)};
}

std::optional<Fraction> exact_step(Kind kind, Fraction a, Fraction b) {
  const Wide left = Wide{a.numerator} * b.denominator, right = Wide{b.numerator} * a.denominator;
  const Wide common = Wide{a.denominator} * b.denominator;
  if (kind == Kind::add) return reduced(left + right, common);
  if (kind == Kind::subtract) return reduced(left - right, common);
  if (kind == Kind::multiply) return reduced(Wide{a.numerator} * b.numerator, common);
  if (kind == Kind::divide) return reduced(left, right);
  return (left < right) == (kind == Kind::min) ? a : b;
}

double real_step(Kind kind, double a, double b) {
  if (kind == Kind::add) return a + b;
  if (kind == Kind::subtract) return a - b;
  if (kind == Kind::multiply) return a * b;
  if (kind == Kind::divide) return a / b;
  return kind == Kind::min ? std::min(a, b) : std::max(a, b);
}

}  // namespace

std::optional<Fraction> exact_value(const Expression& expression, const Shape& shape) {
  const auto& [kind, operands, text, dim] = expression;
  if (kind == Kind::number) return exact_number(text);
  if (kind == Kind::dimension) return Fraction{shape.dims.at(dim)};
  std::optional<Fraction> value = exact_value(operands[0], shape);
  if (value && operands.size() == 1) return exact_step(kind, *value);
  for (size_t i = 1; value && i < operands.size(); ++i) {
    const std::optional<Fraction> next = exact_value(operands[i], shape);
    value = next ? exact_step(kind, *value, *next) : std::nullopt;
  }
  return value;
}

double real_value(const Expression& expression, const Shape& shape) {
  if (const std::optional<Fraction> exact = exact_value(expression, shape)) {
    return static_cast<double>(exact->numerator) / static_cast<double>(exact->denominator);
  }
  const auto& [kind, operands, text, dim] = expression;
  if (kind == Kind::number) return parse_number(text).value();
  double value = real_value(operands[0], shape);
  if (kind == Kind::negate) return -value;
  if (kind == Kind::floor) return std::floor(value);
  if (kind == Kind::ceil) return std::ceil(value);
  for (size_t i = 1; i < operands.size(); ++i) value = real_step(kind, value, real_value(operands[i], shape));
  return value;
}

}  // namespace hone
