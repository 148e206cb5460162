#include "llm/secrets.h"

#include "support/process.h"
#include "support/text.h"

namespace hone::llm {

std::string without_secrets(std::string text, const std::string& key) {
  constexpr size_t kShortest = 8;  // a placeholder such as "none" may well be a word of the kernel
  const auto blank = [&](std::string_view secret) {
    if (secret.size() >= kShortest) text = replace_all(std::move(text), secret, "[a key]");
  };
  blank(key);
  for (const auto& [name, value] : whole_environment()) {
    if (name.ends_with("KEY") || name.ends_with("TOKEN") || contains(name, "SECRET")) blank(trim(value));
  }
  return text;
}

}  // namespace hone::llm
