#include "pool/sources.h"

#include <spdlog/spdlog.h>

#include "pool/cards.h"
#include "pool/slurm/cluster.h"
#include "pool/ssh/hosts.h"

namespace hone {

bool uses_ssh(const Settings& settings) {
  return !settings.workers.empty() && settings.evaluator != "slurm" && settings.evaluator != "popcorn";
}

std::optional<bool> remote_emulation(const Settings& settings) {
  if (uses_ssh(settings)) return settings.evaluator == "emulator";
  if (settings.evaluator == "slurm") return settings.slurm.gpus == 0;
  return std::nullopt;
}

Interpreter python_for_workers(const Settings& settings) { return uses_ssh(settings) ? Interpreter() : find_python(); }

std::unique_ptr<WorkerSource> open_source(const Settings& settings, bool emulated) {
  if (uses_ssh(settings)) return ssh::open_hosts(settings, emulated);
  if (!settings.workers.empty()) spdlog::warn("`evaluator: {}` does not use `workers`", settings.evaluator);
  return settings.evaluator == "slurm" ? slurm::open_cluster(settings.slurm) : this_machine(emulated);
}

}  // namespace hone
