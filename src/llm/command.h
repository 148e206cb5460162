#pragma once

#include <memory>

#include "model/language_model.h"

namespace hone::llm {

// A program that reads the prompt on stdin and writes the reply on stdout. Its tokens are estimated.
std::unique_ptr<LanguageModel> command_model(ModelSettings settings);

}  // namespace hone::llm
