#pragma once

#include <memory>
#include <optional>

#include "core/settings.h"
#include "pool/pool.h"

namespace hone {

// Whether the workers are on the hosts in `workers`. Slurm and a leaderboard bring their own machines.
bool uses_ssh(const Settings& settings);

// Nothing if the workers are on this machine. Otherwise, whether they are emulators: a GPU that is missing over there
// is an error, and never a reason to emulate.
std::optional<bool> remote_emulation(const Settings& settings);

// For a Setup. Slurm's nodes share this machine's Python, and an ssh host finds its own.
Interpreter python_for_workers(const Settings& settings);

// This machine, the hosts in `workers`, or Slurm.
std::unique_ptr<WorkerSource> open_source(const Settings& settings, bool emulated);

}  // namespace hone
