#include <gmock/gmock.h>

#include "llm/length_error.h"
#include "llm/token_limits.h"
#include "tests/llm/asking.h"

namespace hone::test {
namespace {

using End = Completion::End;
using Kind = llm::LengthError::Kind;
using testing::HasSubstr;

Prompt prompt_of(size_t system_bytes, size_t user_bytes = 0) {
  return {std::string(system_bytes, 's'), std::string(user_bytes, 'u')};
}

Completion complete(LanguageModel& model, const Prompt& prompt) {
  return model.complete(prompt, 64000, [](const std::string&) {});
}

TEST(LengthErrors, GiveTheLimitAndCountInEachServersWords) {
  struct Sample {
    int status;
    const char* body;
    Kind kind;
    int64_t limit, tokens;  // 0 if not told
  };
  for (const Sample& sample : std::vector<Sample>{
           {400, "prompt is too long: 213,462 tokens > 200,000 maximum", Kind::context, 200000, 213462},
           {400, "input length and `max_tokens` exceed context limit: 150000 + 64000 > 200000", Kind::context, 200000,
            150000},
           {413, "<html>413</html>", Kind::context, 0, 0},
           {200, R"(Your input exceeds the context window {"code":"context_length_exceeded"})", Kind::context, 0, 0},
           {400, "maximum context length is 8192 tokens. However, your messages resulted in 8545 tokens", Kind::context,
            8192, 8545},
           {400,
            "maximum context length is 32768 tokens. However, you requested 69000 tokens (5000 in the messages, 64000 "
            "in the completion)",
            Kind::context, 32768, 5000},
           {400,
            "'max_tokens' is too large: 64000. This model's maximum context length is 32768 tokens and your request "
            "has 5000 input tokens",
            Kind::context, 32768, 5000},
           {400,
            "maximum context length is 65536 tokens. However, you requested 64000 output tokens and your prompt "
            "contains at least 1537 input tokens",
            Kind::context, 65536, 0},
           {400, "max_tokens=64000 cannot be greater than max_model_len=max_total_tokens=32768", Kind::context, 32768,
            0},
           {400,
            "maximum context length is 32768 tokens. However, you requested about 70000 tokens (6000 of text input, "
            "64000 in the output)",
            Kind::context, 32768, 6000},
           {400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
            Kind::context, 1048575, 1196265},
           {400, R"({"type":"exceed_context_size_error","n_prompt_tokens":5000,"n_ctx":4096})", Kind::context, 4096,
            5000},
           {500, "the input length exceeds the context length", Kind::context, 0, 0},
           {422, "`inputs` tokens + `max_new_tokens` must be <= 8193. Given: 5000 `inputs` tokens", Kind::context, 8193,
            5000},
           {429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 70000", Kind::context, 30000,
            0},
           {400, "max_tokens is too large: 64000. This model supports at most 16384 completion tokens", Kind::reply,
            16384, 0},
           {400, "<400> m-2507: the valid range of max_tokens is [1, 8192]", Kind::reply, 8192, 0},
           {400, "a maxOutputTokens value of 64000 but the supported range is from 1 (inclusive) to 8193 (exclusive)",
            Kind::reply, 8192, 0},
           {400, "`max_tokens` must be less than or equal to `32768`, less than the `context_window`", Kind::reply,
            32768, 0},
           {402, "You requested up to 64000 tokens, but can only afford 12000", Kind::credit, 12000, 0}}) {
    const llm::LengthError error =
        llm::read_length_error(sample.status, sample.body, 64000).value_or(llm::LengthError{.limit = -1});
    EXPECT_EQ(std::tuple(error.kind, error.limit.value_or(0), error.prompt_tokens.value_or(0)),
              std::tuple(sample.kind, sample.limit, sample.tokens))
        << sample.body;
  }
}

TEST(LengthErrors, AreNotSeenInOtherErrors) {
  EXPECT_FALSE(llm::read_length_error(429, "over 20,000 input tokens a minute; reduce the prompt length", 64000));
  EXPECT_FALSE(llm::read_length_error(500, "context deadline exceeded", 64000));
  EXPECT_FALSE(llm::read_length_error(400, "Unsupported parameter: 'max_tokens'", 64000));
}

// It counts a token for three bytes, and max_tokens too.
ModelServer::Script small_context(int64_t limit) {
  return [limit](size_t, const Heard& heard) {
    const auto tokens = static_cast<int64_t>(heard.text.size() / 3);
    if (tokens + heard.body()["max_tokens"].get<int64_t>() <= limit) {
      return chat_with_usage(R"({"completion_tokens":9,"prompt_tokens":)" + std::to_string(tokens) + "}");
    }
    return error("maximum context length is " + std::to_string(limit) + " tokens (" + std::to_string(tokens) +
                 " in the messages, more in the completion)");
  };
}

TEST(SmallContext, ReplyGetsWhatIsLeftAndTheLimitIsRemembered) {
  const ModelServer server(small_context(32768));
  const auto model = connect_model(settings_for("openai-chat", server));
  EXPECT_EQ(complete(*model, prompt_of(30000)).end, End::complete);
  EXPECT_GT(server.heard().at(1).body()["max_tokens"], 22000);
  EXPECT_EQ(complete(*model, prompt_of(45000)).end, End::complete);
  EXPECT_EQ(server.heard().size(), 3);
}

TEST(SmallContext, PromptOfTheAdvisedSizeFits) {
  const ModelServer server(small_context(16384));
  const auto model = connect_model(settings_for("openai-chat", server));
  for (const size_t bytes : {47000, 90000}) {
    const Completion reply = complete(*model, prompt_of(bytes));
    ASSERT_EQ(reply.end, End::too_long);
    const Overflow overflow = reply.overflow.value_or(Overflow());
    EXPECT_EQ(overflow.limit, 16384);
    EXPECT_GT(overflow.fitting_bytes, 30000);
    EXPECT_EQ(complete(*model, prompt_of(overflow.fitting_bytes)).end, End::complete);
  }
}

TEST(SmallContext, ErrorWithoutNumbersEndsAsTooLong) {
  const ModelServer server({error("Please reduce the length of the messages or completion.", 500)});
  EXPECT_EQ(complete(*connect_model(settings_for("openai-chat", server)), prompt_of(9000)).end, End::too_long);
  EXPECT_EQ(server.heard().back().body()["max_tokens"], 4000);
}

TEST(SmallContext, CommandCanRefuseAPromptToo) {
  EXPECT_EQ(test::ask({.api = "command", .command = {"sh", "-c", "echo Prompt is too long >&2; exit 1"}}).end,
            End::too_long);
}

TEST(CutPrompt, IsNoticedAndItsReplyKept) {
  const ModelServer server({chat_with_usage(R"({"prompt_tokens":4096,"completion_tokens":9})")});
  const Completion reply = complete(*connect_model(settings_for("openai-chat", server)), prompt_of(12000, 8000));
  EXPECT_EQ(reply.answer.text, "done");
  const Overflow overflow = reply.overflow.value_or(Overflow());
  EXPECT_THAT(overflow.message, HasSubstr("OLLAMA_CONTEXT_LENGTH"));
  EXPECT_LT(overflow.fitting_bytes, 3 * 4096);
}

TEST(CutPrompt, IsNotSeenInCachesOrInCheapText) {
  const ModelServer server({chat_with_usage(
      R"({"prompt_tokens":1500,"prompt_tokens_details":{"cached_tokens":9000},"completion_tokens":9})")});
  EXPECT_FALSE(complete(*connect_model(settings_for("openai-chat", server)), prompt_of(30000, 5000)).overflow);

  llm::TokenLimits limits;
  EXPECT_FALSE(limits.note_count({std::string(9000, 's'), std::string(50000, ' ')}, 3000));
  EXPECT_FALSE(limits.note_count(prompt_of(60000, 3000), 15000));
  EXPECT_FALSE(limits.note_count(prompt_of(60000, 9000), 2500));
  EXPECT_TRUE(limits.note_count(prompt_of(60000, 90000), 8000));
}

}  // namespace
}  // namespace hone::test
