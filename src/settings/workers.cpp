#include "settings/workers.h"

namespace hone {

SlurmSettings read_slurm(const Yaml& yaml) {
  yaml.allow_keys(
      {"partition", "jobs", "gpus", "gpu_type", "hours", "patience_hours", "options", "address", "port", "program"});
  SlurmSettings slurm{.options = yaml["options"].texts()};
  if (const Yaml value = yaml["partition"]) slurm.partition = value.text();
  if (const Yaml value = yaml["jobs"]) slurm.jobs = static_cast<int>(value.integer(1, 256));
  if (const Yaml value = yaml["gpus"]) slurm.gpus = static_cast<int>(value.integer(0, 16));
  if (const Yaml value = yaml["gpu_type"]) slurm.gpu_type = value.text();
  if (const Yaml value = yaml["hours"]) slurm.time_limit = Seconds(3600 * value.number(0.01, 1e4));
  if (const Yaml value = yaml["patience_hours"]) slurm.patience = Seconds(3600 * value.number(0, 1e4));
  if (const Yaml value = yaml["address"]) slurm.address = value.text();
  if (const Yaml value = yaml["port"]) slurm.port = static_cast<int>(value.integer(0, 65535));
  if (const Yaml value = yaml["program"]) slurm.program = value.text();
  for (const std::string& option : slurm.options) {
    if (option.starts_with('-')) continue;
    throw yaml["options"].error(fmt::format(R"("{}" is not an option of sbatch; write each as --name=value)", option));
  }
  return slurm;
}

}  // namespace hone
