#include "llm/connect.h"

#include <algorithm>

#include "llm/command.h"
#include "llm/served_model.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

std::string read_key(const ModelSettings& settings) {
  if (settings.key_env.empty()) return "";
  std::string key(trim(environment_variable(settings.key_env).value_or("")));
  if (key.empty()) {
    throw UsageError("the model {} needs its key in the environment variable {}, which is not set", settings.model,
                     settings.key_env);
  }
  if (std::ranges::any_of(key, [](char letter) { return letter < ' ' || letter > '~'; })) {
    throw UsageError("{} holds a line break or another character that no key has", settings.key_env);
  }
  return key;
}

}  // namespace

std::unique_ptr<LanguageModel> connect_model(const ModelSettings& settings) {
  const std::string key = read_key(settings);
  if (settings.api == "command") return llm::command_model(settings);
  const std::map<std::string, const llm::Api*> apis{{"anthropic", &llm::kAnthropic},
                                                    {"gemini", &llm::kGemini},
                                                    {"openai-chat", &llm::kOpenAiChat},
                                                    {"openai-responses", &llm::kOpenAiResponses}};
  return llm::served_model(*apis.at(settings.api), settings, key);
}

}  // namespace hone
