#include "core/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "support/text.h"

namespace hone {

std::string to_string(const Shape& shape) { return fmt::format("{}", fmt::join(shape.dims, "x")); }

std::optional<Shape> parse_shape(std::string_view text) {
  Shape shape;
  for (const std::string& field : split(replace_all(replace_all(lowercase(text), "×", "x"), ",", "x"), 'x')) {
    const int64_t size = parse_integer(field).value_or(-1);
    if (size < 0 || size > std::numeric_limits<int>::max()) return std::nullopt;
    shape.dims.push_back(size);
  }
  return shape;
}

std::string to_string(const Case& input) {
  std::string text = fmt::format("{} {}", to_string(input.shape), input.family);
  for (const double parameter : input.parameters) text += fmt::format(" {:g}", parameter);
  return text;
}

std::vector<Shape> shapes_of(const std::vector<Case>& cases) {
  std::vector<Shape> shapes;
  for (const Case& input : cases) {
    if (std::ranges::count(shapes, input.shape) == 0) shapes.push_back(input.shape);
  }
  return shapes;
}

std::vector<Case> cases_at(const std::vector<Case>& cases, const Shape& shape) {
  std::vector<Case> found;
  std::ranges::copy_if(cases, std::back_inserter(found), [&](const Case& input) { return input.shape == shape; });
  return found;
}

}  // namespace hone
