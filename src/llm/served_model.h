#pragma once

#include <memory>

#include "llm/api.h"
#include "llm/credentials.h"

namespace hone::llm {

// A model behind an HTTP API. A request that fails before anything is billed is repeated, with growing waits.
std::unique_ptr<LanguageModel> served_model(const Api& api, ModelSettings settings, Credentials credentials);

}  // namespace hone::llm
