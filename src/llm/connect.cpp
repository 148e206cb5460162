#include "llm/connect.h"

#include <map>
#include <utility>

#include "llm/coding_agent.h"
#include "llm/command.h"
#include "llm/credentials.h"
#include "llm/served_model.h"

namespace hone {

std::unique_ptr<LanguageModel> connect_model(const ModelSettings& settings) {
  llm::Credentials credentials = llm::read_credentials(settings);
  if (settings.api == "command") return llm::command_model(settings, std::move(credentials.secrets));
  if (settings.api == "agent") return llm::coding_agent(settings, std::move(credentials.secrets));
  const std::map<std::string, const llm::Api*> apis{{"anthropic", &llm::kAnthropic},
                                                    {"gemini", &llm::kGemini},
                                                    {"openai-chat", &llm::kOpenAiChat},
                                                    {"openai-responses", &llm::kOpenAiResponses}};
  return llm::served_model(*apis.at(settings.api), settings, std::move(credentials));
}

}  // namespace hone
