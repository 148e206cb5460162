#include "judge/self_test.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "judge/reference_trials.h"
#include "judge/suite.h"
#include "support/parallel.h"

namespace hone {
namespace {

// What the emulator is asked for at a GPU's shape.
constexpr size_t kMostEmulatedTimedBytes = 1 << 20;
constexpr double kMostEmulatedFlops = 2e6;

using Cases = std::vector<Case>;

std::vector<Trial> judge_starting_kernels(const Problem& problem, WorkerEvaluator& evaluator) {
  std::vector<Trial> trials(problem.starts.size());
  parallel_for(trials.size(), evaluator.lanes(), [&](size_t i) {
    trials[i] = {problem.starts[i].file, true, evaluator.judge(problem.starts[i].candidate, {.thorough = true}, {})};
  });
  // A kernel that is made for another card declines every shape.
  std::erase_if(trials,
                [&](const Trial& trial) { return trial.verdict.declined && trial.name != problem.general.file; });
  return trials;
}

// The cases of each timed shape. Without a GPU, those of the GPU's shapes follow at the shape that `nearest` gives.
std::vector<Cases> timed_cases(const Problem& problem, bool emulated, SelfTest& result,
                               const std::function<std::optional<Shape>(const Case&)>& nearest) {
  std::vector<Cases> groups;
  const Cases& timed = emulated ? problem.emulated : problem.benchmarks;
  for (const Shape& shape : shapes_of(timed)) groups.push_back(cases_at(timed, shape));
  if (!emulated) return groups;
  for (const Shape& shape : shapes_of(problem.benchmarks)) {
    Cases cases = cases_at(problem.benchmarks, shape);
    const std::optional<Shape> tested = nearest(cases.front());
    result.stand_ins.push_back({shape, tested});
    if (!tested) continue;
    for (Case& input : cases) input.shape = *tested;
    if (std::ranges::count(groups, cases) == 0) groups.push_back(cases);
  }
  return groups;
}

// Each trial tells of the shape at which its spoilt result comes nearest to passing.
void add_spoilt_trials(const Contract& contract, const std::vector<Cases>& groups, SelfTest& result,
                       const std::function<std::vector<Residual>(const Cases&)>& spoil) {
  std::map<std::string, std::pair<double, Shape>> least;
  for (const Cases& cases : groups) {
    for (const Residual& way : spoil(cases)) {
      const std::pair found(way.share, cases.front().shape);
      auto& known = least.try_emplace(way.name, found).first->second;
      known = std::min(known, found);
    }
  }
  for (const std::string& name : spoiling_names(contract)) {
    if (!least.contains(name)) continue;
    const auto& [share, shape] = least.at(name);
    const std::string size = std::isinf(share) ? "beyond any bound" : fmt::format("{:.3g} times the bound", share);
    result.trials.push_back(
        {name, false, {share > 1 ? Outcome::wrong : Outcome::not_faster, to_string(shape) + ": " + size}});
  }
}

void test_reference(const Problem& problem, bool emulated, SelfTest& result) {
  ReferenceTrials reference(problem, !emulated);
  const std::vector<Cases> groups =
      timed_cases(problem, emulated, result, [&](const Case& input) { return reference.affordable_shape(input); });
  Cases cases = problem.small;
  for (const Shape& shape : shapes_of(problem.emulated))
    std::ranges::copy(problem.every_family(shape), std::back_inserter(cases));
  for (const Cases& group : groups) {
    std::ranges::copy_if(group, std::back_inserter(cases),
                         [&](const Case& input) { return std::ranges::count(cases, input) == 0; });
  }
  result.trials.push_back({"the reference", true, reference.check(cases)});
  add_spoilt_trials(problem.contract, groups, result, [&](const Cases& group) { return reference.spoil(group); });

  result.stresses.clear();
  for (const Case& input : Suite(problem, emulated).stress_cases(groups.front().front().shape)) {
    if (reference.counts(input)) result.stresses.push_back(stress_of(input));
  }
}

void test_checker(const Problem& problem, WorkerEvaluator& evaluator, SelfTest& result) {
  const Contract& contract = problem.contract;
  const Candidate& general = problem.general.candidate;
  const std::vector<Cases> groups =
      timed_cases(problem, evaluator.device().emulated, result, [&](const Case& input) -> std::optional<Shape> {
        Shape shape = resize_batch(problem, input.shape, 1);
        if (tensor_bytes(contract, shape) > kMostEmulatedTimedBytes ||
            contract.evaluate(contract.flops, shape) > kMostEmulatedFlops) {
          return std::nullopt;
        }
        return shape;
      });
  try {
    add_spoilt_trials(contract, groups, result, [&](const Cases& group) { return evaluator.spoil(general, group); });
  } catch (const Fault& fault) {
    result.trials.push_back({problem.general.file + ", to spoil", true, {fault.outcome, fault.what(), fault.log}});
  }
}

}  // namespace

SelfTest self_test(const Problem& problem, WorkerEvaluator& evaluator) {
  const bool emulated = evaluator.device().emulated;
  SelfTest result{.stresses = problem.stresses};
  if (!problem.torch && emulated) evaluator.compile_problem_for_gpu();
  if (!problem.blank || !problem.torch) result.trials = judge_starting_kernels(problem, evaluator);
  if (problem.torch) {
    test_reference(problem, emulated, result);
  } else if (!problem.blank) {
    test_checker(problem, evaluator, result);
  }
  return result;
}

}  // namespace hone
