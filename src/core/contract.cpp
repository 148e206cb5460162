#include "core/contract.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/formula.h"
#include "core/formula_inverse.h"
#include "core/formula_value.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr double kMostElements = 1e11;

// A size that gives one more dimension. Those that are just that dimension come first: they hold at 0 too.
std::optional<Inference> next_inference(const Contract& contract, const std::vector<bool>& known) {
  std::optional<Inference> found;
  for (size_t input = 0; input < contract.inputs.size(); ++input) {
    for (size_t axis = 0; axis < contract.inputs[input].dims.size(); ++axis) {
      const Expression size = parse_formula(contract.inputs[input].dims[axis], contract.dims);
      std::vector<size_t> unknown;
      for (size_t dim = 0; dim < known.size(); ++dim) {
        if (!known[dim] && size.uses(dim)) unknown.push_back(dim);
      }
      if (unknown.size() != 1 || !is_invertible(size, unknown[0])) continue;
      if (size.kind == Expression::Kind::dimension) return Inference{unknown[0], input, axis};
      if (!found) found = Inference{unknown[0], input, axis};
    }
  }
  return found;
}

}  // namespace

double Contract::evaluate(const Formula& formula, const Shape& shape) const {
  return real_value(parse_formula(formula, dims), shape);
}

int64_t Contract::least_of(const std::string& dim) const {
  if (const auto listed = choices.find(dim); listed != choices.end()) return std::ranges::min(listed->second);
  return least.contains(dim) ? least.at(dim) : 1;
}

size_t Contract::buffer_of(size_t input) const {
  if (!inputs.at(input).is_inout()) return input;
  return inputs.size() + (std::ranges::find(outputs, inputs[input].name, &Tensor::name) - outputs.begin());
}

std::vector<Inference> Contract::inferences() const {
  std::vector<Inference> steps;
  for (std::vector<bool> known(dims.size()); std::ranges::count(known, false) > 0;) {
    if (const std::optional<Inference> step = next_inference(*this, known)) {
      known[steps.emplace_back(*step).dim] = true;
    } else {
      *std::find(known.begin(), known.end(), false) = true;  // an argument, which may unlock others
    }
  }
  return steps;
}

std::vector<std::string> Contract::arguments() const {
  std::vector<std::string> rest = dims;
  for (const Inference& step : inferences()) std::erase(rest, dims[step.dim]);
  return rest;
}

Shape Contract::shape_of(const std::vector<std::vector<int64_t>>& input_sizes,
                         const std::map<std::string, int64_t>& given) const {
  for (const std::string& name : arguments()) {
    if (!given.contains(name)) throw UsageError("{} does not follow from the sizes of the inputs", name);
  }
  Shape shape;
  for (const std::string& name : dims) shape.dims.push_back(given.contains(name) ? given.at(name) : 1);
  for (const auto& [dim, input, axis] : inferences()) {
    const Tensor& tensor = inputs[input];
    const std::vector<int64_t>& found = input_sizes.at(input);
    const std::optional<int64_t> value = found.size() == tensor.dims.size()
                                             ? invert(parse_formula(tensor.dims[axis], dims), dim, found[axis], shape)
                                             : std::nullopt;
    if (!value) {
      throw UsageError("{} has the sizes [{}], which are [{}] for no single {}", tensor.name, fmt::join(found, ", "),
                       join(tensor.dims, ", "), dims[dim]);
    }
    shape.dims[dim] = *value;
  }
  return shape;
}

std::string Contract::objection(const Shape& shape) const {
  if (shape.dims.size() != dims.size()) return "write " + join(dims, "x");
  for (size_t i = 0; i < dims.size(); ++i) {
    const auto listed = choices.find(dims[i]);
    if (listed == choices.end() && shape.dims[i] < least_of(dims[i]))
      return fmt::format("{} is at least {}", dims[i], least_of(dims[i]));
    if (listed != choices.end() && std::ranges::count(listed->second, shape.dims[i]) == 0) {
      return fmt::format("{} is one of {}", dims[i], fmt::join(listed->second, ", "));
    }
  }
  for (const auto* tensors : {&inputs, &outputs}) {
    for (const Tensor& tensor : *tensors) {
      double elements = 1;
      try {
        for (const int64_t size : sizes(tensor, shape)) elements *= std::max(0.0, static_cast<double>(size));
      } catch (const UsageError& error) {
        return error.what();
      }
      if (elements == 0) return tensor.name + " would be empty";
      if (elements > kMostElements) return tensor.name + " would be too large for any GPU";
    }
  }
  return flops.empty() || std::isfinite(evaluate(flops, shape)) ? "" : "flops would not be finite";
}

std::vector<int64_t> Contract::sizes(const Tensor& tensor, const Shape& shape) const {
  std::vector<int64_t> result;
  result.reserve(tensor.dims.size());
  for (const Formula& dim : tensor.dims) {
    const std::optional<Fraction> size = exact_value(parse_formula(dim, dims), shape);
    if (!size)
      throw UsageError(R"(the size "{}" of {} divides by zero, or is too large for any GPU)", dim, tensor.name);
    if (size->denominator != 1) {
      throw UsageError(
          R"(the size "{0}" of {1} would be {2}/{3}, which is not whole; to round it, write floor({0}) or )"
          "ceil({0})",
          dim, tensor.name, size->numerator, size->denominator);
    }
    result.push_back(size->numerator);
  }
  return result;
}

size_t Contract::bytes(const Tensor& tensor, const Shape& shape) const {
  size_t total = traits(tensor.element).bytes;
  for (const int64_t size : sizes(tensor, shape)) total *= static_cast<size_t>(size);
  return total;
}

size_t Contract::bytes(const std::vector<Tensor>& tensors, const Shape& shape) const {
  size_t total = 0;
  for (const Tensor& tensor : tensors) total += bytes(tensor, shape);
  return total;
}

}  // namespace hone
