#include "llm/credentials.h"

#include <algorithm>
#include <cctype>

#include "support/error.h"
#include "support/paths.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone::llm {
namespace {

// A key that was pasted in place of its variable's name must not be repeated, and few keys look like MY_KEY_2.
bool is_usual_variable_name(const std::string& name) {
  return std::ranges::all_of(split(name, '_'), [](const std::string& part) {
    const auto digits = std::ranges::find_if_not(part, [](unsigned char letter) { return std::isupper(letter) != 0; });
    return part.size() <= 16 && part.end() - digits <= 3 &&
           std::all_of(digits, part.end(), [](unsigned char letter) { return std::isdigit(letter) != 0; });
  });
}

std::string read_variable(const ModelSettings& settings, const std::string& name, const std::string& setting) {
  std::string value(trim(environment_variable(name).value_or("")));
  if (value.empty() && is_usual_variable_name(name)) {
    throw UsageError("the model {} needs its key in the environment variable {}, which is not set", settings.model,
                     name);
  }
  if (value.empty()) {
    throw UsageError("{} of the model {} names an environment variable that is not set; it takes the name, not the key",
                     setting, settings.model);
  }
  if (std::ranges::any_of(value, [](char letter) { return letter < ' ' || letter > '~'; })) {
    throw UsageError("{} holds a line break or another character that no key has", name);
  }
  return value;
}

}  // namespace

Credentials read_credentials(const ModelSettings& settings) {
  Credentials credentials{.headers = settings.headers};
  if (!settings.key_env.empty()) credentials.key = read_variable(settings, settings.key_env, "key_env");
  credentials.secrets.push_back(credentials.key);
  std::vector<std::string> written{settings.url, settings.extra, join(settings.command, " ")};
  for (RequestHeader& header : credentials.headers) {
    if (!header.value_env.empty())
      header.value = read_variable(settings, header.value_env, "the header " + header.name);
    written.push_back(header.name + ": " + header.value);
    // A plain word such as a project's name may well be a word of the kernel.
    const bool plain =
        std::ranges::all_of(header.value, [](unsigned char c) { return std::islower(c) != 0 || c == '_'; });
    if (!plain || !header.value_env.empty()) credentials.secrets.push_back(header.value);
  }
  for (const std::string& text : written) std::ranges::copy(secrets_in(text), std::back_inserter(credentials.secrets));
  return credentials;
}

}  // namespace hone::llm
