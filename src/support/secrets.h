#pragma once

// Keeps keys and passwords out of what hone stores and prints.

#include <string>
#include <string_view>
#include <vector>

namespace hone {

// Whether a variable, flag, header or setting of this name holds a secret: OPENAI_API_KEY, --token, Authorization.
bool is_secret_name(std::string_view name);

// Whether a word has the form of a key: a provider's prefix, or a long mix of letters and digits.
bool looks_like_key(std::string_view word);

// The secrets that a command line, a URL or a setting spells out: what follows a secret's name or "Bearer", the
// password in a URL, and words that look like keys.
std::vector<std::string> secrets_in(std::string_view setting);

// Servers quote a wrong key, and programs print their environment. This blanks `known`, the value of every variable
// with a secret's name, and words with the prefix of a provider's keys. It leaves code as it is.
std::string without_secrets(std::string text, std::vector<std::string> known = {});

// Only the first two, for text with signatures, which may look like keys by chance.
std::string without_known_secrets(std::string text, std::vector<std::string> known);

// For a message that quotes what a user wrote in a setting.
inline std::string quotable(const std::string& setting) { return without_secrets(setting, secrets_in(setting)); }

}  // namespace hone
