#pragma once

#include <cstdlib>
#include <string>

#include "llm/connect.h"
#include "tests/fixture/model_server.h"

namespace hone::test {

constexpr const char* kKey = "sk-test-0123456789";

inline ModelSettings settings_for(const std::string& api, const ModelServer& server) {
  setenv("HONE_TEST_CREDENTIAL", kKey, 1);
  return {.api = api,
          .url = server.url(),
          .model = "m",
          .key_env = "HONE_TEST_CREDENTIAL",
          .effort = "high",
          .price = Price{10, 1, 20, 100}};
}

inline Completion ask(const ModelSettings& settings) {
  return connect_model(settings)->complete({"the prefix", "the turn"}, 5000, [](const std::string&) {});
}

inline Response error(const std::string& message, int status = 400) {
  return {nlohmann::json{{"error", {{"message", message}}}}.dump(), status};
}

// A whole chat completion with this JSON as its usage.
inline Response chat_with_usage(const std::string& usage, const std::string& text = "done") {
  const nlohmann::json choice{{"delta", {{"content", text}}}, {"finish_reason", "stop"}};
  return {events({{{"choices", {choice}}, {"usage", nlohmann::json::parse(usage)}}})};
}

}  // namespace hone::test
