#pragma once

#include "core/worker_settings.h"
#include "settings/yaml.h"

namespace hone {

SlurmSettings read_slurm(const Yaml& yaml);

}  // namespace hone
