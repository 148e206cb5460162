#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/language_model.h"

namespace hone::llm {

// A program that reads the prompt on stdin and writes the reply on stdout. Its tokens are estimated, and `secrets`
// are blanked in what it prints.
std::unique_ptr<LanguageModel> command_model(ModelSettings settings, std::vector<std::string> secrets);

}  // namespace hone::llm
