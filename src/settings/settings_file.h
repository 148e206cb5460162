#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/settings.h"
#include "support/files.h"

namespace hone {

// The defaults, then the file, then `overrides` ("budget.usd=5").
Settings load_settings(const std::optional<fs::path>& file, const std::vector<std::string>& overrides);

}  // namespace hone
