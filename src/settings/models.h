#pragma once

#include <optional>
#include <vector>

#include "core/settings.h"
#include "settings/yaml.h"

namespace hone {

// The list under `models`, or just the one that `model` names, with `effort` and `price` laid over each.
std::vector<ModelSettings> read_models(const Yaml& settings);

std::optional<ModelSettings> read_adviser(const Yaml& settings);

// Whether it runs on this machine, where calls at once would only wait for each other.
bool is_local(const ModelSettings& model);

}  // namespace hone
