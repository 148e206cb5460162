#pragma once

#include <string>

namespace hone::llm {

// Servers quote a wrong key, and programs print their environment. This blanks `key`, and the value of every variable
// whose name suggests a secret.
std::string without_secrets(std::string text, const std::string& key);

}  // namespace hone::llm
