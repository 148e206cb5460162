#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/contract.h"
#include "core/verdict.h"

namespace hone {

// Inputs, and outputs that are right for them, as raw bytes.
struct Solved {
  std::vector<std::string> inputs, outputs;
};

// The ways in which a right result is spoilt: all of it becomes that of other inputs, and then each output by itself
// becomes zeros, NaN, an input of its type and size, and slightly off.
std::vector<std::string> spoiling_names(const Contract& contract);

// Spoils results of cases at one shape in each way. Gives the largest share of a bound that each reached, under its
// name. A way that changed nothing, as zeros do to an output of zeros, is left out.
std::vector<Residual> grade_spoilt(const Contract& contract, const std::vector<Case>& cases,
                                   const std::function<Solved(const Case&)>& solve,
                                   const std::function<double(const Solved&)>& grade);

}  // namespace hone
