#pragma once

#include <string>
#include <vector>

#include "core/model_settings.h"

namespace hone::llm {

// What a model's settings and their variables hold that must not be shown.
struct Credentials {
  std::string key;
  std::vector<RequestHeader> headers;  // each with its value
  std::vector<std::string> secrets;    // to blank in replies and errors
};

// Throws UsageError if a variable is not set, or cannot go into a header.
Credentials read_credentials(const ModelSettings& settings);

}  // namespace hone::llm
