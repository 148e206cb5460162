// Where services that share an API differ: in what they take, how they end a reply, and how they bill.
#include <gmock/gmock.h>

#include "tests/llm/asking.h"

namespace hone::test {
namespace {

using End = Completion::End;
using nlohmann::json;

// At $10 for a million tokens in and $100 out.
Answer answer_with(const std::string& usage, const std::string& text = "done") {
  return ask(settings_for("openai-chat", ModelServer({chat_with_usage(usage, text)}))).answer;
}

json request_of(const std::string& api, const std::string& model) {
  const ModelServer server({error("no")});
  ModelSettings settings = settings_for(api, server);
  settings.model = model;
  ask(settings);
  return server.heard().at(0).body();
}

TEST(Billing, GatewaysFeeIsAddedToTheProvidersBill) {
  const auto cost = [](const std::string& more) {
    return answer_with(R"({"prompt_tokens":1000,"completion_tokens":100,"cost":0.04,)" + more + "}").usage.usd;
  };
  EXPECT_DOUBLE_EQ(cost(R"("is_byok":true,"cost_details":{"upstream_inference_cost":0.85})"), 0.89);
  EXPECT_DOUBLE_EQ(cost(R"("is_byok":false,"cost_details":{"upstream_inference_cost":0.04})"), 0.04);
  EXPECT_DOUBLE_EQ(cost(R"("is_byok":true,"cost_details":{"upstream_inference_cost":null})"), 0.04 + 0.02);
}

TEST(Billing, ReasoningIsPaidOnceHoweverItIsCounted) {
  const auto output = [](const std::string& counts, size_t bytes = 4) {
    return answer_with(R"({"prompt_tokens":1000,)" + counts + "}", std::string(bytes, 'x')).usage.output;
  };
  const std::string thought = R"(,"completion_tokens_details":{"reasoning_tokens":700})";
  EXPECT_EQ(output(R"("completion_tokens":1500,"total_tokens":2500)" + thought), 1500);
  EXPECT_EQ(output(R"("completion_tokens":800,"total_tokens":2500)" + thought), 1500);
  EXPECT_EQ(output(R"("completion_tokens":800,"total_tokens":2500)"), 1500);
  EXPECT_EQ(output(R"("completion_tokens":200,"total_tokens":1200)" + thought), 900);
  EXPECT_EQ(output(R"("completion_tokens":200,"reasoning_tokens":700)"), 900);
  EXPECT_EQ(output(R"("completion_tokens":800)" + thought, 2400), 1500);
  EXPECT_EQ(output(R"("completion_tokens":1500)" + thought, 2400), 1500);
}

TEST(Billing, OtherApisCountReasoningAndFeesToo) {
  const ModelServer responses({Response{
      R"({"object":"response","status":"completed","usage":{"input_tokens":10,"output_tokens":20,"total_tokens":730,)"
      R"("cost":1,"is_byok":true,"cost_details":{"upstream_inference_cost":20}}})"}});
  const Usage usage = ask(settings_for("openai-responses", responses)).answer.usage;
  EXPECT_EQ(std::pair(usage.output, usage.usd), (std::pair<int64_t, double>(720, 21)));
  const ModelServer anthropic(
      {Response{R"({"type":"message","stop_reason":"end_turn","usage":{"input_tokens":10,"output_tokens":20,)"
                R"("output_tokens_details":{"thinking_tokens":700}}})"}});
  EXPECT_EQ(ask(settings_for("anthropic", anthropic)).answer.usage.output, 720);
}

TEST(Billing, CountsOfZeroAreNotBelieved) {
  const Answer answer = answer_with(R"({"prompt_tokens":0,"completion_tokens":0})", std::string(3000, 'x'));
  EXPECT_TRUE(answer.estimated);
  EXPECT_EQ(answer.usage.output, 1000);
}

TEST(Billing, PriceRisesToWhatWasBilled) {
  const Usage billed{.input = 1000, .output = 100, .usd = 0.06};
  EXPECT_DOUBLE_EQ(price_as_billed({10, 10, 10, 100}, billed).output, 300);
  EXPECT_DOUBLE_EQ(price_as_billed({100, 100, 100, 100}, billed).output, 100);
  EXPECT_DOUBLE_EQ(cost_of(billed, 0, price_as_billed({}, billed)), 0.06);
}

TEST(Chat, EachServersFinishReasonIsUnderstood) {
  for (const auto& [reason, end] :
       std::vector<std::pair<std::string, End>>{{"eos", End::complete},
                                                {"eos_token", End::complete},
                                                {"STOP", End::complete},
                                                {"end_turn", End::complete},
                                                {"model_length", End::truncated},
                                                {"max_tokens", End::truncated},
                                                {"content_filter", End::refused},
                                                {"error", End::failed},
                                                {"abort", End::failed},
                                                {"insufficient_system_resource", End::failed}}) {
    EXPECT_EQ(ask(settings_for("openai-chat", ModelServer({chat("done", reason)}))).end, end) << reason;
  }
}

TEST(Chat, QueryStaysAtTheEndOfTheAddress) {
  const ModelServer server({chat("done")});
  ModelSettings settings = settings_for("openai-chat", server);
  settings.url += "/m?api-version=1";
  ask(settings);
  EXPECT_EQ(server.heard().at(0).path, "/m/chat/completions?api-version=1");
}

TEST(OpenAi, NewerModelsHaveTheirPrefixMarkedForTheCache) {
  for (const std::string model : {"gpt-5.6-sol", "gpt-6-luna"}) {
    json body = request_of("openai-responses", model);
    EXPECT_EQ(body["input"][0],
              json::parse(R"({"role":"developer","content":[{"type":"input_text","text":"the prefix",)"
                          R"("prompt_cache_breakpoint":{"mode":"explicit"}}]})"));
    EXPECT_EQ(body["input"][1]["content"], "the turn");
    EXPECT_EQ(body["prompt_cache_options"]["mode"], "explicit");
    EXPECT_EQ(request_of("openai-chat", model)["prompt_cache_options"]["mode"], "explicit");
  }
  for (const std::string model : {"gpt-5.5", "gpt-5-2025-08-07", "gpt-4o", "gpt-oss-20b"}) {
    EXPECT_FALSE(request_of("openai-responses", model).contains("prompt_cache_options")) << model;
  }
}

TEST(OpenAi, GatewayThatRefusesTheMarkGetsNone) {
  const ModelServer server({error("Unknown parameter: 'prompt_cache_options'"), chat("done")});
  ModelSettings settings = settings_for("openai-chat", server);
  settings.model = "gpt-6-sol";
  EXPECT_EQ(ask(settings).end, End::complete);
  EXPECT_EQ(server.heard().at(1).body()["messages"][0]["content"], "the prefix");
}

TEST(Effort, IsABudgetForOlderModels) {
  for (const std::string model : {"claude-haiku-4-5", "claude-opus-4-20250514", "claude-3-7-sonnet-latest"}) {
    json body = request_of("anthropic", model);
    EXPECT_EQ(body["thinking"], json({{"type", "enabled"}, {"budget_tokens", 3750}})) << model;
    EXPECT_FALSE(body.contains("output_config"));
  }
  for (const std::string model : {"claude-haiku-5-5", "claude-opus-4-6", "claude-fable-5"}) {
    EXPECT_EQ(request_of("anthropic", model)["thinking"]["type"], "adaptive") << model;
  }
  EXPECT_EQ(request_of("gemini", "gemini-2.5-pro")["generationConfig"]["thinkingConfig"],
            json({{"thinkingBudget", 24000}}));
}

TEST(Effort, IsABudgetWhereAnAliasTurnsOutToBeOlder) {
  const ModelServer server({error("adaptive thinking is not supported on this model")});
  EXPECT_EQ(ask(settings_for("anthropic", server)).end, End::rejected);
  ASSERT_EQ(server.heard().size(), 2);
  EXPECT_EQ(server.heard()[1].body()["thinking"]["type"], "enabled");
}

}  // namespace
}  // namespace hone::test
