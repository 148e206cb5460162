#pragma once

#include <string>
#include <vector>

#include "model/plan.h"
#include "model/problem.h"

namespace hone {

// What the plans of a problem are asked. The generated hone/io.cuh and hone/inspect.cuh read these values.

inline PlanRequest solve_request(const Shape& shape) { return {Role::solve, shape.dims}; }
PlanRequest generate_request(const Contract& contract, const Case& input);
PlanRequest check_request(const Contract& contract, const Shape& shape, const std::string& accuracy);
PlanRequest inspect_request(Element element, size_t bytes, size_t guard_bytes, bool is_input);

// Every request that judging these cases can make of the problem's own plans.
std::vector<PlanRequest> problem_requests(const Contract& contract, const std::vector<Case>& cases,
                                          const std::string& accuracy);

}  // namespace hone
