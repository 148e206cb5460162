#pragma once

#include "core/problem.h"

namespace hone {

// A Contract of runtime/contract.py. The caller brings the outputs that are among `given`.
std::string contract_text(const Problem& problem, const std::vector<std::string>& given = {});

// The annotation of a function's parameter, which is a tensor, a scalar or a dimension.
std::string python_type(const Contract& contract, const std::string& name);

}  // namespace hone
