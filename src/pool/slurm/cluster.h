#pragma once

#include <memory>

#include "pool/pool.h"

namespace hone::slurm {

// The cards of Slurm jobs, which it submits now, replaces when they end, and cancels when it is destroyed.
std::unique_ptr<WorkerSource> open_cluster(const SlurmSettings& settings);

}  // namespace hone::slurm
