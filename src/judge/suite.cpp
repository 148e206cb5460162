#include "judge/suite.h"

#include <algorithm>

#include "support/error.h"

namespace hone {
namespace {

constexpr size_t kGpuGuardBytes = 64 << 10;
constexpr size_t kEmulatorGuardBytes = 256;  // its sanitizer sees an overrun first

constexpr size_t kMostEmulatedInputBytes = 32 << 10, kMostEmulatedBytes = 4 << 20;  // of a test
constexpr size_t kMostStressedBytes = 32 << 20;  // where tensors travel to Python and back

int64_t batch_of(const Problem& problem, const Shape& shape) {
  const std::vector<std::string>& dims = problem.contract.dims;
  return problem.batch_dim.empty() ? 1 : shape.dims.at(std::ranges::find(dims, problem.batch_dim) - dims.begin());
}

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
    return emulated && (problem.contract.bytes(problem.contract.inputs, input.shape) > kMostEmulatedInputBytes ||
                        tensor_bytes(problem.contract, input.shape) > kMostEmulatedBytes);
  });
}

std::vector<Case> Suite::timed_at(const Shape& shape) const {
  const std::vector<Case> cases = cases_at(benchmarks_, shape);
  return cases.empty() ? std::vector{problem_.every_family(shape).front()} : cases;
}

std::vector<Case> Suite::gate(const std::vector<Shape>& shapes) const {
  std::vector<Case> cases;
  for (const Shape& shape : shapes) add(cases, problem_.every_family(shape));
  for (const Shape& shape : shapes) {
    Case near = cases_at(benchmarks_, shape).front();
    near.shape = resize_batch(problem_, shape, 1);
    add(cases, {near});
    near.shape = resize_batch(problem_, ragged(problem_.contract, shape), 3);
    add(cases, {near});
  }
  add(cases, tests_);
  for (const Shape& shape : shapes) add(cases, stress_cases(shape));
  return cases;
}

std::vector<Case> Suite::stress_cases(const Shape& shape) const {
  Case input = timed_at(shape).front();
  if (problem_.torch) input.shape = cut_batch(problem_, shape, kMostStressedBytes, 2);
  std::vector<Case> cases;
  for (const Stress stress : problem_.stresses) {
    Case& made = cases.emplace_back(stressed(input, stress));
    // Such a case needs other members, and the gate has a batch of 3 in any case.
    if (is_planted(stress) && batch_of(problem_, input.shape) == 1) made.shape = resize_batch(problem_, input.shape, 3);
  }
  return cases;
}

std::vector<Case> Suite::single_matrices() const {
  std::vector<Case> cases;
  for (Case input : problem_.benchmarks) {
    input.shape = resize_batch(problem_, input.shape, 1);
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

Shape cut_batch(const Problem& problem, Shape shape, size_t bytes, int64_t least) {
  for (int64_t batch = batch_of(problem, shape) / 2; batch >= least; batch /= 2) {
    if (tensor_bytes(problem.contract, shape) > bytes) shape = resize_batch(problem, shape, batch);
  }
  return shape;
}

Rules rules_for(const Problem& problem, const Settings& settings, bool emulated) {
  Rules rules{problem.contract,  settings.accuracy,      emulated ? kEmulatorGuardBytes : kGpuGuardBytes,
              problem.batch_dim, problem.propagates_nan, emulated ? settings.limits.memory_bytes : 0};
  for (const Case& input : Suite(problem, emulated).everything()) {
    const std::string lack = rules.lack_of_room(input.shape);
    if (!lack.empty()) throw UsageError("{}: {}", problem.name, lack);
  }
  return rules;
}

}  // namespace hone
