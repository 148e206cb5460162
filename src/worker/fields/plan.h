#pragma once

#include "core/contract.h"
#include "executor/plan.h"
#include "worker/fields/macro.h"

namespace hone {

HONE_FIELDS(Tensor, name, element, dims, role)
HONE_FIELDS(Contract, dims, inputs, outputs, families, parameters, accuracies, residuals, flops, choices, least, lossy,
            deterministic)
HONE_FIELDS(PlanRequest, role, values)

}  // namespace hone
