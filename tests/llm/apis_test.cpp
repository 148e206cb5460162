#include <gmock/gmock.h>

#include "support/error.h"
#include "support/text.h"
#include "tests/llm/asking.h"

namespace hone::test {
namespace {

using End = Completion::End;
using nlohmann::json;
using testing::HasSubstr;

// One API's way to say: some thinking, then "héllo wörld" in two parts, for 1,000 tokens in (600 of them read from the
// cache) and 300 out (200 of them reasoning).
struct Wire {
  std::string api, path, key_header;
  std::string limit_field, effort_field;  // JSON pointers into the request
  std::string opening, closing, cut_off, refusal, passing_error, spend_limit;
};

std::ostream& operator<<(std::ostream& stream, const Wire& wire) { return stream << wire.api; }

Wire anthropic() {
  const auto stop = [](const std::string& delta) {
    return R"(data: {"type":"message_delta","delta":)" + delta +
           R"(,"usage":{"input_tokens":null,"output_tokens":300,"output_tokens_details":{"thinking_tokens":200}}})"
           "\n\nevent: message_stop\ndata: {\"type\":\"message_stop\"}\n\n";
  };
  return {
      "anthropic",
      "/v1/messages",
      "x-api-key",
      "/max_tokens",
      "/output_config/effort",
      R"(event: message_start
data: {"type":"message_start","message":{"usage":{"input_tokens":400,"cache_read_input_tokens":600,"output_tokens":1}}}

data: {"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"hmm"}}

data: {"type":"ping"}

data: {"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"héllo "}}

data: {"type":"content_block_start","index":2,"content_block":{"type":"text","text":"wörld"}}

)",
      stop(R"({"stop_reason":"end_turn"})"),
      stop(R"({"stop_reason":"max_tokens"})"),
      stop(R"({"stop_reason":"refusal","stop_details":{"category":"the_reason"}})"),
      "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\",\"message\":\"busy\"}}\n\n",
      R"({"error":{"type":"rate_limit_error","message":"no money","details":{"error_code":"enforced_spend_limit_reached"}}})"};
}

Wire responses() {
  const auto stop = [](const std::string& status, const std::string& more) {
    return R"(data: {"type":"response.)" + status + R"(","response":{)" + more +
           R"("usage":{"input_tokens":1000,"input_tokens_details":{"cached_tokens":600},"output_tokens":300,)"
           R"("output_tokens_details":{"reasoning_tokens":200}}}})"
           "\n\n";
  };
  return {
      "openai-responses",
      "/responses",
      "authorization",
      "/max_output_tokens",
      "/reasoning/effort",
      R"(data: {"type":"response.reasoning_summary_text.delta","delta":"hmm"}

data: {"type":"response.output_text.delta","delta":"héllo "}

data: {"type":"response.output_text.delta","delta":"wörld"}

)",
      stop("completed", R"("error":null,)"),
      stop("incomplete", R"("incomplete_details":{"reason":"max_output_tokens"},)"),
      stop("completed", R"("output":[{"type":"message","content":[{"type":"refusal","refusal":"the_reason"}]}],)"),
      "data: "
      "{\"type\":\"response.failed\",\"response\":{\"error\":{\"code\":\"server_error\",\"message\":\"busy\"}}}\n\n",
      R"({"error":{"type":"insufficient_quota","message":"no money"}})"};
}

Wire chat_completions() {
  const auto stop = [](const std::string& choice) {
    return R"(data: {"choices":[)" + choice + "]}\n\n" +
           R"(data: {"choices":[],"usage":{"prompt_tokens":1000,"prompt_cache_hit_tokens":600,"completion_tokens":300,)"
           R"("prompt_tokens_details":null,"completion_tokens_details":{"reasoning_tokens":200}}})"
           "\n\ndata: [DONE]\n\n";
  };
  return {"openai-chat",
          "/chat/completions",
          "authorization",
          "/max_tokens",
          "/reasoning_effort",
          R"(: keep alive

data: {"choices":[{"delta":{"content":null,"reasoning_content":"hmm"}}]}

data: {"choices":[{"delta":{"content":"héllo "}}]}

data: {"choices":
data: [{"delta":{"content":"wörld"}}]}

)",
          stop(R"({"delta":{},"finish_reason":"stop"})"),
          stop(R"({"delta":{},"finish_reason":"length"})"),
          stop(R"({"delta":{"refusal":"the_reason"},"finish_reason":"stop"})"),
          "data: {\"error\":{\"code\":502,\"message\":\"busy\"}}\n\n",
          R"({"error":{"code":"project_spend_limit_exceeded","message":"no money"}})"};
}

std::string gemini_stop(const std::string& candidate) {
  return R"(data: {"candidates":[)" + candidate +
         R"(],"usageMetadata":{"promptTokenCount":1000,"cachedContentTokenCount":600,"candidatesTokenCount":100,)"
         R"("thoughtsTokenCount":200}})"
         "\n\n";
}

Wire gemini() {
  return {"gemini",
          "/v1beta/models/m:streamGenerateContent?alt=sse",
          "x-goog-api-key",
          "/generationConfig/maxOutputTokens",
          "/generationConfig/thinkingConfig/thinkingLevel",
          R"(data: {"candidates":[{"content":{"parts":[{"text":"hmm","thought":true},{"text":"héllo "}]}}]}

data: {"candidates":[{"content":{"parts":[{"text":"wörld"}]}}]}

)",
          gemini_stop(R"({"finishReason":"STOP"})"),
          gemini_stop(R"({"finishReason":"MAX_TOKENS"})"),
          "data: {\"promptFeedback\":{\"blockReason\":\"the_reason\"}}\n\n",
          "{\n \"error\": {\n  \"code\": 503,\n  \"message\": \"busy\"\n }\n}\n",
          R"({"error":{"code":429,"message":"no money","details":[{"violations":[{"quotaId":"RequestsPerDay"}]}]}})"};
}

class Api : public testing::TestWithParam<Wire> {
 protected:
  static Completion answer(const ModelServer& server) { return ask(settings_for(GetParam().api, server)); }
  static Response whole() { return {GetParam().opening + GetParam().closing}; }
};

INSTANTIATE_TEST_SUITE_P(Each, Api, testing::Values(anthropic(), responses(), chat_completions(), gemini()));

TEST_P(Api, RequestCarriesKeyLimitEffortAndPrompt) {
  const ModelServer server({whole()});
  answer(server);
  const Heard heard = server.heard().at(0);
  EXPECT_EQ(heard.path, GetParam().path);
  EXPECT_THAT(heard.headers.at(GetParam().key_header), testing::EndsWith(kKey));
  EXPECT_EQ(heard.body().at(json::json_pointer(GetParam().limit_field)), 5000);
  EXPECT_EQ(lowercase(heard.body().at(json::json_pointer(GetParam().effort_field)).get<std::string>()), "high");
  EXPECT_THAT(heard.text,
              testing::AllOf(HasSubstr("the prefix"), HasSubstr("the turn"), testing::Not(HasSubstr("temperature"))));
}

TEST_P(Api, TextIsJoinedWithoutThinkingHoweverTheBytesAreSplit) {
  const ModelServer server([](size_t index, const Heard&) {
    const std::string body = index % 2 == 0 ? whole().body : replace_all(whole().body, "\n", "\r\n");
    return Response{.body = body, .largest_piece = 1 + index / 2 * 5};
  });
  for (int round = 0; round < 12; ++round) {
    const Completion reply = answer(server);
    EXPECT_EQ(reply.end, End::complete) << reply.error;
    EXPECT_EQ(reply.answer.text, "héllo wörld");
  }
}

TEST_P(Api, UsageComesInOneForm) {
  const Answer got = answer(ModelServer({whole()})).answer;
  const Usage& usage = got.usage;
  EXPECT_EQ(std::tuple(usage.input, usage.cached, usage.output, usage.reasoning), std::tuple(1000, 600, 300, 200));
  EXPECT_NEAR(usage.usd, (400 * 10 + 600 * 1 + 300 * 100) / 1e6, 1e-12);
  EXPECT_FALSE(got.estimated);
}

TEST_P(Api, CutOffReplyIsTruncatedAndCharged) {
  const Completion reply = answer(ModelServer({Response{GetParam().opening + GetParam().cut_off}}));
  EXPECT_EQ(reply.end, End::truncated);
  EXPECT_EQ(reply.answer.usage.output, 300);
}

TEST_P(Api, RefusalNamesItsReason) {
  const Completion reply = answer(ModelServer({Response{GetParam().refusal}}));
  EXPECT_EQ(reply.end, End::refused);
  EXPECT_THAT(reply.error, HasSubstr("the_reason"));
}

TEST_P(Api, ErrorInMidStreamFailsAndIsCharged) {
  const Completion reply =
      answer(ModelServer({Response{.body = GetParam().opening + GetParam().passing_error, .largest_piece = 7}}));
  EXPECT_EQ(reply.end, End::failed);
  EXPECT_EQ(reply.error, "busy");
  EXPECT_TRUE(reply.answer.estimated);
  EXPECT_GT(reply.answer.usage.usd, 0);
}

TEST_P(Api, StreamWithoutItsClosingEventHasFailed) {
  EXPECT_EQ(answer(ModelServer({Response{GetParam().opening}})).end, End::failed);
}

TEST_P(Api, ErrorBeforeAnyOutputIsRetriedFree) {
  const ModelServer server({Response{GetParam().passing_error}, {"<html>bad gateway</html>", 502}, whole()});
  const Completion reply = answer(server);
  EXPECT_EQ(reply.end, End::complete);
  EXPECT_EQ(reply.answer.usage.input, 1000);
  EXPECT_EQ(server.heard().size(), 3);
}

TEST_P(Api, SpendLimitIsNotRetried) {
  const ModelServer server({Response{GetParam().spend_limit, 429}});
  const Completion reply = answer(server);
  EXPECT_EQ(reply.end, End::rejected);
  EXPECT_EQ(reply.error, "HTTP 429: no money");
  EXPECT_EQ(server.heard().size(), 1);
}

TEST_P(Api, BadRequestIsNotRetriedAndItsKeyIsBlanked) {
  const ModelServer server({Response{json{{"error", {{"message", std::string("wrong key ") + kKey}}}}.dump(), 400}});
  const Completion reply = answer(server);
  EXPECT_EQ(reply.end, End::rejected);
  EXPECT_EQ(reply.error, "HTTP 400: wrong key [a key]");
  EXPECT_EQ(reply.answer.usage.tokens(), 0);
  EXPECT_EQ(server.heard().size(), 1);
}

TEST_P(Api, PromptThatIsRefusedForItsLengthCostsNothing) {
  const ModelServer server({error("prompt is too long: 9000 tokens > 8000 maximum")});
  const Completion reply = answer(server);
  EXPECT_EQ(reply.end, End::too_long);
  EXPECT_EQ(reply.answer.usage.usd, 0);
  EXPECT_EQ(server.heard().size(), 1);
}

TEST_P(Api, ReplyLimitThatTheModelLacksIsLowered) {
  const ModelServer server({error("max_tokens: 5000 > 4096, which is the maximum for m-20250805"), whole()});
  EXPECT_EQ(answer(server).end, End::complete);
  EXPECT_EQ(server.heard().at(1).body().at(json::json_pointer(GetParam().limit_field)), 4096);
}

TEST_P(Api, KeepAlivesAreNoProgress) {
  const std::string filler =
      ": wait\n\ndata: {\"type\":\"ping\"}\n\ndata: {\"choices\":[{\"delta\":{\"content\":\"\"}}]}\n\n \n";
  const ModelServer server({Response{.body = GetParam().opening, .endless = filler}});
  ModelSettings settings = settings_for(GetParam().api, server);
  settings.patience = Seconds(0.2);
  const Completion reply = ask(settings);
  EXPECT_THAT(reply.error, HasSubstr("patience_seconds"));
  EXPECT_GT(reply.answer.usage.usd, 0);
}

TEST_P(Api, HeadersAreAddedOrReplaceTheOwn) {
  const ModelServer server({whole()});
  ModelSettings settings = settings_for(GetParam().api, server);
  settings.headers = {{"X-Gateway", "", "HONE_TEST_CREDENTIAL"}, {GetParam().key_header, "another"}};
  ask(settings);
  EXPECT_EQ(server.heard().at(0).headers.at("x-gateway"), kKey);
  EXPECT_EQ(server.heard().at(0).headers.at(GetParam().key_header), "another");
}

TEST(Anthropic, PrefixIsMarkedForTheCacheAndWritesHaveTheirPrice) {
  const std::string opening = replace_all(anthropic().opening, "cache_read_input", "cache_creation_input");
  const ModelServer server({Response{opening + anthropic().closing}});
  EXPECT_NEAR(ask(settings_for("anthropic", server)).answer.usage.usd, (400 * 10 + 600 * 20 + 300 * 100) / 1e6, 1e-12);
  EXPECT_EQ(server.heard().at(0).body()["system"][0]["cache_control"]["type"], "ephemeral");
}

TEST(Gemini, UnfinishedReplyIsContinued) {
  const ModelServer server(
      {Response{gemini().opening + gemini_stop(R"({"finishReason":"CONTINUATION","continuationToken":"t"})")},
       Response{gemini().opening + gemini().closing}});
  const Completion reply = ask(settings_for("gemini", server));
  EXPECT_EQ(reply.answer.text, "héllo wörldhéllo wörld");
  EXPECT_EQ(reply.answer.usage.tokens(), 2600);
  EXPECT_EQ(server.heard().at(1).body()["continuationToken"], "t");
}

TEST(Chat, ReplyThatIsNotStreamedIsReadToo) {
  const ModelServer server({Response{R"({"choices":[{"message":{"content":"whole"},"finish_reason":"stop"}]})"}});
  const Completion reply = ask(settings_for("openai-chat", server));
  EXPECT_EQ(reply.answer.text, "whole");
  EXPECT_TRUE(reply.answer.estimated);
}

TEST(Chat, ReplyOverTheLimitIsTruncated) {
  const ModelServer server({chat(std::string(kReplyLimit + 1, 'x'))});
  EXPECT_THAT(ask(settings_for("openai-chat", server)).error, HasSubstr("over the limit of 4 MiB"));
}

TEST(Command, PromptGoesInAndTheReplyComesOut) {
  const Completion reply = ask({.api = "command", .command = {"tr", "a-z", "A-Z"}});
  EXPECT_EQ(reply.answer.text, "THE PREFIX\nTHE TURN");
  EXPECT_GT(reply.answer.usage.tokens(), 0);
}

TEST(Command, FailureShowsWhatItPrinted) {
  const Completion reply = ask({.api = "command", .command = {"sh", "-c", "echo not logged in >&2; exit 3"}});
  EXPECT_EQ(reply.end, End::failed);
  EXPECT_EQ(reply.error, "exit status 3: not logged in");
  EXPECT_EQ(ask({.api = "command", .command = {"hone-no-such-program"}}).end, End::rejected);
}

TEST(Command, EndlessOneIsKilled) {
  EXPECT_THAT(ask({.api = "command", .command = {"sleep", "600"}, .patience = Seconds(0.2)}).error,
              HasSubstr("patience_seconds"));
}

}  // namespace
}  // namespace hone::test
