#pragma once

#include <string>

#include "core/problem.h"

namespace hone {

// hone/io.cuh: the structs through which a problem's plans and its candidates' see the shape and the tensors.
std::string make_io_header(const std::string& io, const Contract& contract);

// An output's field in the checker's struct, which also has the input that an `inout` was.
std::string name_for_checker(const Tensor& output);

}  // namespace hone
