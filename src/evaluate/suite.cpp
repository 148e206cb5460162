#include "evaluate/suite.h"

#include <algorithm>

namespace hone {
namespace {

constexpr size_t kMostEmulatedBytes = 32 << 10;  // of a test's inputs

void add(std::vector<Case>& cases, const std::vector<Case>& more) {
  for (const Case& input : more) {
    if (std::ranges::count(cases, input) == 0) cases.push_back(input);
  }
}

// One less in every dimension that allows it.
Shape ragged(const Contract& contract, Shape shape) {
  for (size_t i = 0; i < shape.dims.size(); ++i) {
    Shape smaller = shape;
    --smaller.dims[i];
    if (!contract.choices.contains(contract.dims[i]) && contract.objection(smaller).empty()) shape = smaller;
  }
  return shape;
}

}  // namespace

Suite::Suite(const Problem& problem, bool emulated)
    : problem_(problem), benchmarks_(emulated ? problem.emulated : problem.benchmarks), tests_(problem.tests) {
  std::erase_if(tests_, [&](const Case& input) {
    return emulated && problem.contract.bytes(problem.contract.inputs, input.shape) > kMostEmulatedBytes;
  });
}

std::vector<Case> Suite::gate(const std::vector<Shape>& shapes) const {
  std::vector<Case> cases;
  for (const Shape& shape : shapes) add(cases, problem_.every_family(shape));
  for (const Shape& shape : shapes) {
    Case near = cases_at(benchmarks_, shape).front();
    near.shape = problem_.with_batch(shape, 1);
    add(cases, {near});
    near.shape = problem_.with_batch(ragged(problem_.contract, shape), 3);
    add(cases, {near});
  }
  add(cases, tests_);
  return cases;
}

std::vector<Case> Suite::single_matrices() const {
  std::vector<Case> cases;
  for (Case input : problem_.benchmarks) {
    input.shape = problem_.with_batch(input.shape, 1);
    add(cases, {input});
  }
  const auto bytes = [&](const Case& input) { return problem_.contract.bytes(problem_.contract.inputs, input.shape); };
  std::stable_sort(cases.begin(), cases.end(), [&](const Case& a, const Case& b) { return bytes(a) < bytes(b); });
  return cases;
}

std::vector<Case> Suite::everything() const {
  std::vector<Case> cases = small();
  add(cases, benchmarks_);
  add(cases, gate(shapes_of(benchmarks_)));
  return cases;
}

}  // namespace hone
