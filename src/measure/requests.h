#pragma once

#include <string>
#include <vector>

#include "core/problem.h"
#include "executor/plan.h"

namespace hone {

// What the plans of a problem are asked. The generated hone/io.cuh and hone/inspect.cuh read these values.

inline PlanRequest solve_request(const Shape& shape) { return {Role::solve, shape.dims}; }
PlanRequest generate_request(const Contract& contract, const Case& input, const std::string& accuracy);
PlanRequest check_request(const Contract& contract, const Shape& shape, const std::string& accuracy);
PlanRequest inspect_request(Element element, size_t bytes, size_t guard_bytes, bool is_input);

// hone/judge/inputs.cuh reads the stress from the top byte.
constexpr uint64_t generator_seed(uint64_t random, Stress stress) {
  return random >> 8 | static_cast<uint64_t>(stress) << 56;
}

// A checker's `residuals` are seven rows of doubles, with a column for each residual: its share; from check_output() of
// hone/judge/elements.cuh the number of wrong elements, and the index, the value and the wanted value of one; and from
// check_column() of hone/judge/columns.cuh the number of wrong columns, and the first of them.
constexpr size_t kCheckerRow = kMostResiduals + 1, kCheckerWords = 7 * kCheckerRow;

// Every request that judging these cases can make of the problem's own plans.
std::vector<PlanRequest> problem_requests(const Contract& contract, const std::vector<Case>& cases,
                                          const std::string& accuracy);

}  // namespace hone
