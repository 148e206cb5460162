#include <gmock/gmock.h>

#include <cstdlib>

#include "settings/settings_file.h"
#include "settings/stored_overrides.h"
#include "support/error.h"
#include "support/secrets.h"
#include "tests/llm/asking.h"

namespace hone::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Overrides = std::vector<std::string>;

ModelSettings model_from(const Overrides& overrides) { return load_settings(std::nullopt, overrides).models.at(0); }

std::string complaint(const Overrides& overrides) {
  try {
    connect_model(model_from(overrides));
  } catch (const UsageError& error) {
    return error.what();
  }
  return "";
}

ModelSettings model_with(const char* variable, const char* value, const std::string& name) {
  setenv(variable, value, 1);
  ModelSettings model = model_from({"model=" + name});
  unsetenv(variable);
  return model;
}

TEST(ModelSettings, LocalServersAddressGetsItsPath) {
  for (const char* address :
       {"http://box:11434", "http://box:11434/", "box:11434", "http://box:11434/api", "http://box:11434/v1"}) {
    EXPECT_EQ(model_with("OLLAMA_BASE_URL", address, "ollama/m").url, "http://box:11434/v1");
  }
  EXPECT_EQ(model_from({"models=[{model: m, url: 'http://box:11434'}]"}).url, "http://box:11434/v1");
}

TEST(ModelSettings, GeminiReadsGooglesVariables) {
  EXPECT_EQ(model_with("GOOGLE_GEMINI_BASE_URL", "http://box", "gemini/m").url, "http://box");
  EXPECT_EQ(model_with("GEMINI_BASE_URL", "http://box", "gemini/m").url, "http://box");
  setenv("GEMINI_API_KEY", "one", 1);
  EXPECT_EQ(model_with("GOOGLE_API_KEY", "other", "gemini/m").key_env, "GOOGLE_API_KEY");
  EXPECT_EQ(model_from({"model=gemini/m"}).key_env, "GEMINI_API_KEY");
  unsetenv("GEMINI_API_KEY");
}

TEST(ModelSettings, PriceTakesTheCachesToo) {
  const auto price = [](const std::string& text) {
    const Price read = model_from({"model=vllm/m", "price=" + text}).price.value_or(Price());
    return std::vector{read.input, read.output, read.cached, read.cache_write};
  };
  EXPECT_THAT(price("4,20"), testing::ElementsAre(4, 20, 4, 5));
  EXPECT_THAT(price("4,20,0.5"), testing::ElementsAre(4, 20, 0.5, 5));
  EXPECT_THAT(price("4, 20, 0.5, 8"), testing::ElementsAre(4, 20, 0.5, 8));
  EXPECT_THAT(complaint({"model=vllm/m", "price=4,20,x"}), HasSubstr("INPUT,OUTPUT"));
}

TEST(ModelSettings, MaxTokensIsLaidOverEveryModel) {
  EXPECT_EQ(model_from({"model=vllm/m"}).reply_limit(), 64000);
  EXPECT_EQ(model_from({"models=[{model: vllm/m, max_tokens: 5}]", "max_tokens=9"}).reply_limit(), 9);
}

TEST(ModelSettings, HeaderIsOneLineOrAVariable) {
  const auto with = [](const std::string& headers) {
    return Overrides{"models=[{model: vllm/m, headers: " + headers + "}]"};
  };
  const ModelSettings model = model_from(with("{a-b: c, d: {env: E}}"));
  EXPECT_EQ(model.headers.at(0).value, "c");
  EXPECT_EQ(model.headers.at(1).value_env, "E");
  EXPECT_THAT(complaint(with(R"({a: "b\r\nc: hidden"})")), AllOf(HasSubstr("one line"), Not(HasSubstr("hidden"))));
  EXPECT_THAT(complaint(with("{'a: b': c}")), HasSubstr("header's name"));
}

TEST(Secrets, CommandIsNamedByItsProgram) {
  for (const std::string line : {"KEY=sk-abc/def agent -p", "A='x y' B=\"z\\\" w\" ./bin/agent",
                                 "env T=$(cat a b) agent", "export T=hunter2; agent", "agent --token hunter2"}) {
    EXPECT_EQ(model_from({"model=command/" + line}).model, "agent") << line;
  }
  EXPECT_EQ(model_from({"models=[{command: [env, T=hunter2, agent]}]"}).model, "agent");
}

TEST(Secrets, PastedKeyIsNotRepeated) {
  for (const std::string key :
       {"sk-0123456789", "gsk_a1B2c3D4e5F6g7H8i9J0k1L2", "0A1B2C3D4E5F", "ABC123DEF456", "hunter2hunter2"}) {
    for (const std::string& setting : {"key_env: " + key, "headers: {a: {env: " + key + "}}", "headers: " + key}) {
      EXPECT_THAT(complaint({"models=[{model: vllm/m, " + setting + "}]"}), AllOf(Not(""), Not(HasSubstr(key))))
          << setting;
    }
  }
  for (const std::string start : {"model=", "model=vllm/"}) {
    EXPECT_THAT(complaint({start + "sk-0123456789abcdefghij"}), AllOf(Not(""), Not(HasSubstr("0123"))));
  }
  EXPECT_THAT(complaint({"models=[{model: vllm/m, key_env: HONE_UNSET_KEY_2}]"}), HasSubstr("HONE_UNSET_KEY_2"));
}

TEST(Secrets, CommandsOwnKeyIsBlankedInAllThatItPrints) {
  const Completion reply = ask(model_from({"model=command/MY_KEY='open sesame' sh -c 'echo $MY_KEY'"}));
  EXPECT_EQ(reply.answer.text, "[a key]\n");
  const Completion failed =
      ask(model_from({"model=command/MY_KEY=opensesame sh -c 'printf %01992d%s 0 $MY_KEY >&2; exit 1'"}));
  EXPECT_THAT(failed.error, AllOf(HasSubstr("000"), Not(HasSubstr("open"))));
}

TEST(Secrets, HeadersAndAddressAreBlankedInErrors) {
  const ModelServer server({error("bad Gate-12345678, hunter2hunter2 or opensesame")});
  ModelSettings settings = settings_for("openai-chat", server);
  settings.url += "?token=opensesame";
  settings.headers = {{"X-Gate", "Gate-12345678"}, {"X-Other", "Bearer hunter2hunter2"}};
  EXPECT_EQ(ask(settings).error, "HTTP 400: bad [a key], [a key] or [a key]");
}

TEST(Secrets, KeyOfAKnownFormIsBlankedAndCodeIsNot) {
  EXPECT_EQ(without_secrets("// sk-proj-a1B2c3D4e5F6g7H8i9J0."), "// [a key].");
  const std::string code = "int key = sk-first_key_of_the_tile + hf_m64n128k16_fragment + task-0x1f2e3d4c5b6a7988;";
  EXPECT_EQ(without_secrets(code), code);
}

TEST(Secrets, OverrideThatHoldsOneIsNotStored) {
  for (const std::string setting :
       {"model=command/API_KEY=hunter2 agent", "model=command/agent --api-key hunter2",
        "model=command/T=sk-hunter2 agent", "model=command/curl -H 'Authorization: Bearer hunter2' box",
        "models.0.headers.X-Gate=hunter2", "adviser={model: vllm/m, headers: {a: hunter2}}",
        "models.0.url=http://box/v1?token=hunter2", "model=command/curl http://me:hunter2@box",
        "models.0.extra={api_key: hunter2}", "models.0.command=[agent, --api-key, hunter2]"}) {
    const Overrides stored = overrides_to_store({setting});
    EXPECT_THAT(stored.at(0), Not(HasSubstr("hunter2")));
    EXPECT_THROW(require_given_again(stored, {"budget.usd=1"}), UsageError);
    EXPECT_NO_THROW(require_given_again(stored, {setting}));
  }
  const Overrides harmless{"model=command/API_KEY=$MINE agent --max-tokens 5",
                           "budget.tokens=100000",
                           "max_tokens=9",
                           "models.0.key_env=MY_KEY",
                           "models.0.headers.X-Gate.env=GATE",
                           "problem=key",
                           "model=openrouter/qwen/Qwen3-235B-A22B-Instruct-2507"};
  EXPECT_EQ(overrides_to_store(harmless), harmless);
}

}  // namespace
}  // namespace hone::test
