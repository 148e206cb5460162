#pragma once

// What PROVIDER/MODEL stands for.

#include <optional>
#include <string>
#include <vector>

#include "core/model_settings.h"

namespace hone {

// Hidden thinking shows no progress, and a reply of the default length takes this long at 36 tokens a second.
constexpr Seconds kServerPatience{1800};

std::vector<std::string> provider_names();

// Nothing if the text does not start with a provider's name.
std::optional<ModelSettings> from_shorthand(const std::string& text);

// Sets the address and the key's variable to those of the provider whose API `model.api` is.
void use_default_provider(ModelSettings& model);

std::string host_of(const std::string& url);  // with its port

// Ollama and vLLM have their chat API under /v1, and their address is often given without it.
std::string with_v1(const std::string& url);

std::vector<std::string> shell_line(const std::string& line);

// The program that a shell line runs, without the variables that are set for it.
std::string program_name(const std::string& line);

}  // namespace hone
