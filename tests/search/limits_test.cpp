#include <gmock/gmock.h>

#include <atomic>

#include "core/language_model.h"
#include "search/budget_tracker.h"
#include "search/run_ending.h"

namespace hone::test {
namespace {

using testing::HasSubstr;

constexpr size_t kPromptBytes = 12000;

const ModelSettings kModel{.model = "m", .max_tokens = 8000, .price = Price{1, 1, 1, 40}};

// Nothing if the call would have to wait.
std::optional<Reservation> reserve_now(BudgetTracker& tracker, const ModelSettings& model = kModel) {
  return tracker.reserve(model, {kPromptBytes}, [tries = 0]() mutable { return tries++ > 0; });
}

// Keeps up to four calls in flight until the budget is used, and returns the sum of the bills.
double spend_all(double cap, const std::function<Usage(int64_t max_tokens)>& bill,
                 const ModelSettings& model = kModel) {
  BudgetTracker tracker({.usd = cap}, {});
  double billed = 0;
  while (tracker.allows_call()) {
    std::vector<Reservation> open;
    for (std::optional<Reservation> next; open.size() < 4 && (next = reserve_now(tracker, model));)
      open.push_back(*next);
    for (const Reservation& call : open) {
      const Usage usage = bill(call.max_tokens);
      billed += usage.usd;
      tracker.settle(model, call, {.usage = usage});
    }
  }
  EXPECT_THAT(tracker.exhaustion().value_or(""), HasSubstr("is used"));
  return billed;
}

Usage usage_at(double markup, int64_t output) {
  Usage usage{.input = 4000, .output = output};
  usage.usd = markup * cost_of(usage, 0, kModel.price);
  return usage;
}

auto between(double low, double high) { return testing::AllOf(testing::Gt(low), testing::Le(high)); }

TEST(DollarCap, HoldsWhenBillsAreAboveThePrice) {
  for (const double markup : {1.05, 2.0, 10.0}) {
    EXPECT_THAT(spend_all(5, [&](int64_t limit) { return usage_at(markup, limit); }), between(2.5, 5)) << markup;
  }
  ModelSettings free = kModel;
  free.price = Price();
  EXPECT_THAT(spend_all(5, [](int64_t limit) { return usage_at(1, limit); }, free), between(2.5, 5));
}

TEST(DollarCap, HoldsWhenReasoningRunsPastTheLimit) {
  EXPECT_THAT(spend_all(5, [](int64_t limit) { return usage_at(1, limit + 20000); }), between(2.5, 5));
}

TEST(DollarCap, ResumedRunRemembersTheRealPrice) {
  BudgetTracker tracker({.usd = 5}, {.usage = {.usd = 3.3}});
  tracker.recall(kModel, {.usage = usage_at(10, 8000)});
  EXPECT_FALSE(reserve_now(tracker));
  EXPECT_FALSE(tracker.allows_call());
}

TEST(DollarCap, FirstCallGoesAloneAndSettledSpendNeverFalls) {
  BudgetTracker tracker({.usd = 100}, {});
  const Reservation first = reserve_now(tracker).value();
  EXPECT_FALSE(reserve_now(tracker));
  EXPECT_TRUE(tracker.allows_call());
  EXPECT_EQ(tracker.account().settled.usd, 0);
  EXPECT_GT(tracker.account().reserved.usd, 0.32);

  tracker.settle(kModel, first, {.usage = usage_at(1, 100)});
  EXPECT_NEAR(tracker.account().settled.usd, 0.008, 1e-12);
  EXPECT_EQ(tracker.account().reserved.usd, 0);
  EXPECT_TRUE(reserve_now(tracker));
  EXPECT_TRUE(reserve_now(tracker));
}

TEST(AttemptCap, IsNotOverdrawnByThreads) {
  BudgetTracker tracker({.attempts = 1000}, {.attempts = 10});
  std::atomic<int> taken = 0;
  {
    Lanes lanes({});
    lanes.start(8, [&] {
      while (tracker.take_attempt()) ++taken;
    });
  }
  EXPECT_EQ(taken, 990);
  EXPECT_EQ(tracker.exhaustion(), "the budget of 1000 attempts is used");
}

TEST(RunEnding, TimeLimitEndsEveryWaitAndIsNoFailure) {
  {
    RunEnding ending({.earlier = Seconds(3600)});
    ending.limit_time(Seconds(3600.2));
    EXPECT_THROW(pause_for(Seconds(600)), Interrupted);
    ending.end({"interrupted", true});
    EXPECT_FALSE(ending.ending().value().failed);
  }
  EXPECT_FALSE(stop_requested());
}

TEST(RunEnding, WithdrawsOnlyItsOwnRequestToStop) {
  const StopRequest someone_elses;
  RunEnding().abort({"a failure", true});
  EXPECT_TRUE(stop_requested());
}

TEST(RunEnding, FailureInOneLaneStopsTheOthers) {
  RunEnding ending;
  {
    Lanes lanes([&](const std::exception& error) { ending.abort({error.what(), true}); });
    lanes.start(2, [] { pause_for(Seconds(600)); });
    lanes.start(1, [] { throw std::runtime_error("the disk is gone"); });
  }
  EXPECT_EQ(ending.ending().value().reason, "the disk is gone");
}

TEST(RunEnding, OnlyAnUnbrokenRowOfInconclusiveVerdictsEndsARun) {
  RunEnding ending;
  for (int i = 1; i < 40; ++i) ending.count_verdict({i == 20 ? Outcome::wrong : Outcome::inconclusive});
  EXPECT_FALSE(ending.ending());
  ending.count_verdict({Outcome::inconclusive, "the card is busy"});
  EXPECT_THAT(ending.ending().value().reason, HasSubstr("the card is busy"));
}

}  // namespace
}  // namespace hone::test
