#pragma once

#include <memory>

#include "core/language_model.h"
#include "core/settings.h"

namespace hone {

// Sends nothing yet. Throws UsageError if the key's variable is not set.
std::unique_ptr<LanguageModel> connect_model(const ModelSettings& settings);

}  // namespace hone
