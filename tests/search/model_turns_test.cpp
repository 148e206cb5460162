#include <future>

#include "tests/search/fake_search.h"

namespace hone::test {
namespace {

using End = Completion::End;
using testing::AllOf;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

using ModelTurn = FakeSearch;

Completion slower(size_t index) { return reply_with(kernel_of(200 + static_cast<int>(index))); }

std::string long_code(size_t bytes) { return "int " + std::string(bytes, 'x') + ";"; }

Completion refusal_above(size_t fitting_bytes) {
  return {.end = End::too_long, .overflow = Overflow{.fitting_bytes = fitting_bytes, .message = "enlarge the context"}};
}

TEST_F(ModelTurn, RowOfUselessRepliesEndsTheRunWithItsCause) {
  const std::vector<std::pair<Completion, std::string>> kinds{{{End::refused, "frontier_llm"}, "refused: frontier_llm"},
                                                              {{End::truncated, "out of tokens"}, "--max-tokens"},
                                                              {{.answer = {"Idea: cut\n```cuda\nint"}}, "truncated"},
                                                              {{.answer = {" \n"}}, "empty"},
                                                              {{.answer = {"Use tensor cores."}}, "no code"}};
  for (const auto& kind : kinds) {
    open_bench("card", kind.second);
    const Ending ending = search(100, [&](size_t, const Prompt&) { return kind.first; });
    EXPECT_TRUE(ending.failed);
    EXPECT_THAT(ending.reason, HasSubstr(kind.second));
    EXPECT_THAT(attempts("model"), SizeIs(6));
  }
}

TEST_F(ModelTurn, KernelBreaksTheRowAndAdviceDoesNot) {
  EXPECT_FALSE(
      search(12, [](size_t index, const Prompt&) { return index % 6 == 5 ? slower(index) : Completion(); }).failed);
  open_bench("card", "2");
  settings_.plateau = 2;
  EXPECT_TRUE(search(100, [](size_t, const Prompt&) { return Completion{.answer = {"Prose.", {.input = 1}}}; }).failed);
  EXPECT_THAT(attempts("model"), SizeIs(6));
}

TEST_F(ModelTurn, RefusedPromptIsShortenedCostsNoAttemptAndTheLimitIsKept) {
  ledger_.add_note("p", {{}, std::string(8000, 'a')});
  ledger_.add_note("p", {{}, "the newest note"});
  const Ending ending = search(3, [&](size_t index, const Prompt& prompt) {
    const size_t limit = prompts_.front().bytes() - 4000;
    return prompt.bytes() > limit ? refusal_above(limit) : slower(index);
  });
  EXPECT_FALSE(ending.failed) << ending.reason;
  EXPECT_THAT(prompts_, SizeIs(4));
  EXPECT_THAT(attempts("model"), SizeIs(3));
  EXPECT_EQ(ledger_.spend(context_.run.id).attempts, 3);
  EXPECT_THAT(prompts_.back().user, HasSubstr("the newest note"));
}

TEST_F(ModelTurn, ServerThatTakesNoPromptEndsTheRunWithTheCure) {
  const Ending ending = search(3, [](size_t, const Prompt&) { return refusal_above(1000); });
  EXPECT_TRUE(ending.failed);
  EXPECT_THAT(ending.reason, HasSubstr("enlarge the context"));
  EXPECT_LE(prompts_.size(), 2);
}

TEST_F(ModelTurn, NoSecondPromptIsBoughtFromAServerThatCutsThem) {
  const Ending ending = search(9, [](size_t, const Prompt&) {
    Completion reply = reply_with(kernel_of(1, "wrong"));
    reply.overflow = Overflow{.fitting_bytes = 1000, .message = "the server cut the prompt"};
    return reply;
  });
  EXPECT_TRUE(ending.failed);
  EXPECT_THAT(ending.reason, HasSubstr("the server cut the prompt"));
  EXPECT_THAT(prompts_, SizeIs(1));
}

TEST_F(ModelTurn, CorrectReplyOutweighsASuspiciousTokenCount) {
  EXPECT_FALSE(search(3, [](size_t index, const Prompt&) {
                 Completion reply = index == 1 ? Completion() : slower(index);
                 reply.overflow = Overflow{.fitting_bytes = 1000, .message = "cut"};
                 return reply;
               }).failed);
}

TEST_F(ModelTurn, KernelIsNeverCutAndTheLimitThatItNeedsIsNamed) {
  starts_ = {{"long.cu", kernel_of(100, long_code(settings_.prompt_bytes))}};
  const Ending ending = search(1, [](size_t index, const Prompt&) { return slower(index); });
  const std::string words = "raise search.prompt_kb to ";
  ASSERT_THAT(ending.reason, HasSubstr(words));
  EXPECT_THAT(prompts_, SizeIs(0));

  settings_.prompt_bytes = std::stoul(ending.reason.substr(ending.reason.find(words) + words.size())) << 10;
  EXPECT_FALSE(search(1, [](size_t index, const Prompt&) { return slower(index); }).failed);
  EXPECT_THAT(prompts_.at(0).user, HasSubstr(starts_[0].candidate.source));
}

TEST_F(ModelTurn, FailedReplyThatFitsNoPromptIsPassedOver) {
  const Ending ending = search(3, [&](size_t index, const Prompt&) {
    return index == 0 ? reply_with(kernel_of(1, "wrong " + long_code(settings_.prompt_bytes))) : slower(index);
  });
  EXPECT_FALSE(ending.failed) << ending.reason;
  EXPECT_THAT(prompts_.at(1).user, AllOf(HasSubstr("int us = 100;"), Not(HasSubstr("Mend it"))));
}

TEST_F(ModelTurn, OtherLanesCallWhileOneProfiles) {
  settings_.calls = 2;
  std::promise<void> called;
  std::atomic<bool> is_first = true;
  std::atomic<bool> overlapped = false;
  evaluator_.profile = [&] {
    if (is_first.exchange(false)) overlapped = called.get_future().wait_for(Seconds(60)) == std::future_status::ready;
    return "stalls on memory";
  };
  search(4, [&](size_t index, const Prompt&) {
    if (index == 0) called.set_value();
    return slower(index);
  });
  EXPECT_TRUE(overlapped);
  search(5, [](size_t index, const Prompt&) { return slower(index + 10); });
  EXPECT_THAT(prompts_, Contains(Field(&Prompt::user, HasSubstr("stalls on memory"))));
}

TEST_F(ModelTurn, CompilerWarningsReachThePrompt) {
  evaluator_.log = "C7515: wgmma is serialized";
  search(1, [](size_t index, const Prompt&) { return slower(index); });
  EXPECT_THAT(prompts_.at(0).user, HasSubstr("C7515"));
}

TEST_F(ModelTurn, CostWithoutAPriceIsUnknown) {
  search(2, [](size_t index, const Prompt&) { return slower(index); });
  EXPECT_EQ(format_cost(ledger_.spend(context_.run.id).usage), "unknown cost");
  EXPECT_EQ(format_cost({.usd = 1.2, .unpriced_calls = 3}), "$1.20 and 3 calls of unknown cost");
}

}  // namespace
}  // namespace hone::test
