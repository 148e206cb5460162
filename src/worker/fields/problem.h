#pragma once

#include "core/problem.h"
#include "measure/rules.h"
#include "support/python.h"
#include "worker/fields/macro.h"

namespace hone {

HONE_FIELDS(Shape, dims)
HONE_FIELDS(Case, shape, family, parameters)
HONE_FIELDS(Tolerance, rtol, atol, rms)
HONE_FIELDS(TorchSource, modules, tolerance, tolerances, first_cases)
HONE_FIELDS(Interpreter, program, environment)
HONE_FIELDS(Rules, contract, accuracy, guard_bytes, batch_dim, propagates_nan, memory_bytes)
HONE_FIELDS(Residual, name, share, detail)

}  // namespace hone
