#pragma once

#include <string>

#include "core/problem.h"

namespace hone {

// A hash of all that defines the problem: its tensors, its cases, how inputs are made and what is right. Comments,
// notes, kernels and the headers that only kernels include are no part of it.
std::string version_of(const Problem& problem);

}  // namespace hone
