#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

// The integers that size a problem's tensors, in the order of its `shape` list.
struct Shape {
  std::vector<int64_t> dims;

  auto operator<=>(const Shape&) const = default;
};

std::string to_string(const Shape& shape);  // "640x512"
std::optional<Shape> parse_shape(std::string_view text);

// One kind of input at one shape.
struct Case {
  Shape shape;
  std::string family;
  std::vector<double> parameters;  // in the order of the problem's `parameters`

  bool operator==(const Case&) const = default;
};

std::string to_string(const Case& input);  // "640x512 dense 2"

std::vector<Shape> shapes_of(const std::vector<Case>& cases);  // each once, in order of appearance
std::vector<Case> cases_at(const std::vector<Case>& cases, const Shape& shape);

}  // namespace hone
