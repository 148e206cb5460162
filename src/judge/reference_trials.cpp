#include "judge/reference_trials.h"

#include <fmt/core.h>

#include <algorithm>

#include "judge/suite.h"

namespace hone {
namespace {

constexpr size_t kFirstBytes = 64 << 10, kBatchBytes = 1 << 20, kMostBytes = 64 << 20;
constexpr Seconds kQuick{0.3};  // the next shape, of twice the size, takes up to 8 times as long

// With its largest dimension halved, if that leaves a shape.
std::optional<Shape> halved(const Contract& contract, const Shape& shape) {
  std::optional<Shape> best;
  int64_t largest = 1;
  for (size_t i = 0; i < shape.dims.size(); ++i) {
    Shape smaller = shape;
    smaller.dims[i] /= 2;
    if (shape.dims[i] <= largest || !contract.objection(smaller).empty()) continue;
    largest = shape.dims[i];
    best = smaller;
  }
  return best;
}

}  // namespace

ReferenceTrials::ReferenceTrials(const Problem& problem, bool on_gpu)
    : problem_(problem), reference_(find_python(), problem.contract, *problem.torch, on_gpu) {}

Solved ReferenceTrials::solve(const Case& input) {
  Solved solved{reference_.generate(input, seeds_())};
  solved.outputs = reference_.solve(input.shape, solved.inputs);
  return solved;
}

Residual ReferenceTrials::grade(const Shape& shape, Solved solved) {
  std::ranges::move(solved.outputs, std::back_inserter(solved.inputs));
  return reference_.grade(shape, std::move(solved.inputs));
}

Verdict ReferenceTrials::check(const std::vector<Case>& cases) {
  for (const Case& input : cases) {
    const Solved solved = solve(input);
    if (input == problem_.emulated.front()) reference_.reload();
    const Residual residual = grade(input.shape, solved);
    if (residual.share <= 1) continue;
    const bool changes = reference_.solve(input.shape, solved.inputs) != solved.outputs;
    return {Outcome::wrong, fmt::format("{}: {}: {}", to_string(input),
                                        changes ? "reference() changes from call to call on the same inputs"
                                                : "its result fails once it is rounded to the output's type",
                                        residual.detail)};
  }
  return {Outcome::not_faster, fmt::format("it passes {} cases", cases.size())};
}

std::vector<Residual> ReferenceTrials::spoil(const std::vector<Case>& cases) {
  return grade_spoilt(
      problem_.contract, cases, [&](const Case& input) { return solve(input); },
      [&](const Solved& spoilt) { return grade(cases.front().shape, spoilt).share; });
}

bool ReferenceTrials::counts(const Case& stress_case) {
  return !reference_.stress(stress_case, seeds_(), problem_.batch_dim).empty();
}

// Nothing says what a reference costs, so it is timed on shapes that double.
std::optional<Shape> ReferenceTrials::affordable_shape(Case input) {
  const Contract& contract = problem_.contract;
  // More members of a batch make an error only easier to find, unless an output sums over them.
  const bool by_member = std::ranges::all_of(
      contract.outputs, [&](const Tensor& output) { return std::ranges::count(output.dims, problem_.batch_dim) > 0; });
  std::vector<Shape> shapes{by_member ? cut_batch(problem_, input.shape, kBatchBytes) : input.shape};
  while (tensor_bytes(contract, shapes.back()) > kFirstBytes) {
    const size_t bytes = tensor_bytes(contract, shapes.back());
    const Shape fewer = cut_batch(problem_, shapes.back(), bytes - 1);
    const std::optional<Shape> smaller = fewer != shapes.back() ? fewer : halved(contract, shapes.back());
    if (!smaller) break;
    shapes.push_back(*smaller);
  }

  std::optional<Shape> reached;
  for (; !shapes.empty() && tensor_bytes(contract, shapes.back()) <= kMostBytes; shapes.pop_back()) {
    input.shape = shapes.back();
    const auto start = Clock::now();
    try {
      solve(input);
      reached = input.shape;
    } catch (const PythonError&) {
      continue;  // the problem never listed this shape, or this machine, so its functions need not take them
    }
    if (Clock::now() - start > kQuick) break;
  }
  return reached;
}

}  // namespace hone
