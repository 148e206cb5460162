#include "model/problem.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include "model/tokens.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr double kMostElements = 1e11;

}  // namespace

double Contract::evaluate(const Formula& formula, const Shape& shape) const {
  const auto value = [&](std::string_view word) {
    const auto dim = std::ranges::find(dims, word);
    if (dim != dims.end()) return static_cast<double>(shape.dims.at(dim - dims.begin()));
    if (const auto number = parse_number(word)) return *number;
    throw UsageError(R"("{}" in "{}" is neither a number nor a dimension ({}))", word, formula, suggest(word, dims));
  };
  double sum = 0;
  for (const std::string& term : split(formula, '+')) {
    double product = 1;
    for (const std::string& factor : split(term, '*')) {
      const std::vector<std::string> parts = split(factor, '/');
      product *= value(trim(parts[0]));
      for (size_t i = 1; i < parts.size(); ++i) product /= value(trim(parts[i]));
    }
    sum += product;
  }
  return sum;
}

std::vector<std::string> Contract::arguments() const {
  std::vector<std::string> unused = dims;
  for (const Tensor& tensor : inputs) {
    for (const Formula& formula : tensor.dims) {
      for (const Token& token : code_tokens(formula)) std::erase(unused, token.text);
    }
  }
  return unused;
}

std::string Contract::objection(const Shape& shape) const {
  if (shape.dims.size() != dims.size()) return "write " + join(dims, "x");
  for (size_t i = 0; i < dims.size(); ++i) {
    const auto listed = choices.find(dims[i]);
    if (listed == choices.end() && shape.dims[i] < 1) return dims[i] + " is at least 1";
    if (listed != choices.end() && std::ranges::count(listed->second, shape.dims[i]) == 0) {
      return fmt::format("{} is one of {}", dims[i], fmt::join(listed->second, ", "));
    }
  }
  for (const auto* tensors : {&inputs, &outputs}) {
    for (const Tensor& tensor : *tensors) {
      double elements = 1;
      for (const Formula& dim : tensor.dims) elements *= std::max(0.0, std::round(evaluate(dim, shape)));
      if (elements == 0) return tensor.name + " would be empty";
      if (elements > kMostElements) return tensor.name + " would be too large for any GPU";
    }
  }
  return "";
}

std::vector<int64_t> Contract::sizes(const Tensor& tensor, const Shape& shape) const {
  std::vector<int64_t> result;
  result.reserve(tensor.dims.size());
  for (const Formula& dim : tensor.dims) result.push_back(std::llround(evaluate(dim, shape)));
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

std::vector<Case> Problem::every_family(const Shape& shape) const {
  std::vector<Case> cases;
  cases.reserve(contract.families.size());
  for (const std::string& family : contract.families) cases.push_back({shape, family, default_parameters});
  return cases;
}

double Problem::distance(const Shape& a, const Shape& b) const {
  double total = 0;
  for (size_t i = 0; i < contract.dims.size(); ++i) {
    const auto size = [&](const Shape& shape) { return std::max(0.5, static_cast<double>(shape.dims.at(i))); };
    const double ratio = size(a) / size(b);
    total += std::abs(std::log(ratio)) * (contract.dims[i] == batch_dim ? 1e-3 : 1);
  }
  return total;
}

Shape Problem::with_batch(Shape shape, int64_t batch) const {
  for (size_t i = 0; i < contract.dims.size(); ++i) {
    if (contract.dims[i] == batch_dim) shape.dims.at(i) = batch;
  }
  return shape;
}

}  // namespace hone
