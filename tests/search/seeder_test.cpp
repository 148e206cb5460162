#include "search/run_review.h"
#include "tests/search/fake_search.h"

namespace hone::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

using Seeding = FakeSearch;
using Tuning = FakeSearch;
using Review = FakeSearch;

TEST_F(Seeding, RetriesEveryDistinctEarlierChampionOnceAndTheSameDevicesFirst) {
  const AttemptId own = enter(kernel_of(50), first_).id;
  open_bench("other card", "1");
  const AttemptId foreign = enter(kernel_of(70), first_).id;
  open_bench("third card", "1");
  enter(kernel_of(70), first_);
  open_bench("card", "2");
  seed({});
  seed({});
  const std::vector<Attempt> seeds = attempts("seed");
  ASSERT_THAT(seeds, SizeIs(2));
  EXPECT_EQ(seeds[0].proposal.parent, own);
  EXPECT_GE(seeds[1].proposal.parent, foreign);
  EXPECT_THAT(champion_times(), ElementsAre(50));
}

TEST_F(Seeding, SparesScarceVerdicts) {
  enter(kernel_of(50), first_);
  open_bench("other card", "1");
  enter(kernel_of(70), first_);
  open_bench("card", "2");
  seed({.sparing = true});
  seed({.sparing = true});
  EXPECT_THAT(attempts("seed"), SizeIs(1));
}

TEST_F(Seeding, KernelThatLostToADethronedChampionGetsItsShapeAndTheDethronedNeverReturns) {
  Seeder seeder(context_, recorder_, {{{"fast.cu", kernel_of(10)}, {"plain.cu", kernel_of(100)}}});
  seeder.seed();
  ledger_.dethrone({attempts("seed").at(0).id, "wrong on ties"});
  EXPECT_THAT(champion_times(), ElementsAre());
  seeder.replace_dethroned();
  EXPECT_THAT(champion_times(), ElementsAre(100, 100));

  const size_t count = attempts("seed").size();
  seeder.seed();
  EXPECT_THAT(attempts("seed"), SizeIs(count));
}

TEST_F(Seeding, TimeoutIsRetriedOnceAndThenOnlyWhereNothingElseStands) {
  SeedPlan plan{{{"slow.cu", kernel_of(10, "hangs")}}};
  for (int i = 0; i < 4; ++i) seed(plan);
  EXPECT_THAT(attempts("seed"), SizeIs(2));
  plan.retry_timeouts = true;
  seed(plan);
  EXPECT_THAT(attempts("seed"), SizeIs(3));
  enter(kernel_of(100));
  seed(plan);
  EXPECT_THAT(attempts("seed"), SizeIs(3));
  EXPECT_EQ(enter(kernel_of(10, "hangs")).verdict.outcome, Outcome::timeout);  // a user may always try again
}

TEST_F(Seeding, DethronedChampionGetsOneRepairAndThenLeavesThePromptsAndTheTuner) {
  settings_.sweep = 0;
  const Candidate flawed = kernel_of(10, "HONE_KNOB(kFlawed, 1, {1, 2, 3});");
  search(5, [&](size_t index, const Prompt&) {
    if (index == 0) return reply_with(flawed, "skip the ties");
    if (index == 1) ledger_.dethrone({attempts("model").at(0).id, "wrong on ties"});
    return reply_with(kernel_of(200 + static_cast<int>(index)));
  });
  EXPECT_THAT(prompts_.at(1).user, HasSubstr("kFlawed"));
  EXPECT_THAT(prompts_.at(2).user, AllOf(HasSubstr("kFlawed"), HasSubstr("Mend it"), HasSubstr("wrong on ties")));
  EXPECT_THAT(prompts_.at(3).user, AllOf(HasSubstr("int us = 100;"), Not(HasSubstr("skip the ties"))));
  settings_.sweep = 6;
  search(20);
  EXPECT_THAT(attempts("tuner"), SizeIs(0));
}

TEST_F(Seeding, ChampionThatFailsOnAnotherCardIsRepairedIfItWasFasterThanWhatStands) {
  const auto win_with_flaw = [&](int us, const Shape& shape) {
    const AttemptId id =
        recorder_.enter({.proposer = "user", .shape = shape, .candidate = kernel_of(us, "int wrong;")});
    ledger_.add_verdict(
        id, {.outcome = Outcome::promoted, .shapes = {{.shape = shape, .time = Micros(us), .promoted = true}}}, {});
  };
  win_with_flaw(10, first_);
  win_with_flaw(500, second_);
  open_bench("other card", "1");
  search(2, [](size_t index, const Prompt&) { return reply_with(kernel_of(12 + static_cast<int>(index))); });
  EXPECT_THAT(prompts_.at(0).user, AllOf(HasSubstr("int us = 10;"), HasSubstr("Mend it")));
  EXPECT_THAT(prompts_.at(1).user, Not(HasSubstr("Mend it")));
}

TEST_F(Seeding, NewBenchKeepsTheIdeasThatWonAndTheAncestry) {
  search(2, [](size_t index, const Prompt&) {
    return index == 0 ? reply_with(kernel_of(50), "wide loads") : reply_with(kernel_of(25), "one pass");
  });
  open_bench("card", "2");
  search(1, [](size_t, const Prompt&) { return reply_with(kernel_of(200)); });
  EXPECT_THAT(prompts_.back().user, AllOf(HasSubstr("int us = 25;"), HasSubstr("- wide loads\n- one pass\n"),
                                          HasSubstr("wide loads =>"), HasSubstr("measured earlier")));
}

TEST_F(Seeding, BlankProblemRecordsNoPlaceholder) {
  problem_.blank = true;
  problem_.general = {"no kernel yet", {"int placeholder;\n"}};
  starts_ = {problem_.general};
  search(1, [](size_t, const Prompt&) { return reply_with(kernel_of(50)); });
  EXPECT_THAT(prompts_.at(0).user, AllOf(HasSubstr("no kernel yet"), HasSubstr("int placeholder;")));
  EXPECT_THAT(attempts("seed"), SizeIs(0));
  EXPECT_THAT(champion_times(), ElementsAre(50, 50));
}

TEST_F(Tuning, ResumedRunTakesUpTheRestOfItsSweeps) {
  const auto model = [](size_t index, const Prompt&) {
    return index == 0 ? reply_with(kernel_of(50, "HONE_KNOB(kA, 0, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9});")) : Completion();
  };
  search(1, model);
  BudgetTracker budget({}, {});
  const RunEnding ending;
  const auto drain = [&](int most) {
    TuningQueue queue(context_, 3, 1);
    queue.model_lane_ended();
    int count = 0;
    for (std::optional<Proposal> proposal; count < most && (proposal = queue.next(budget, ending)); ++count)
      queue.learn(recorder_.judge(recorder_.enter(*proposal)));
    return count;
  };
  EXPECT_EQ(drain(2), 2);
  EXPECT_EQ(drain(99), 4);  // three at each of two shapes in all
  EXPECT_EQ(drain(99), 0);
}

TEST_F(Tuning, DoesNotRepeatATimeout) {
  const Candidate kernel = kernel_of(50, "HONE_KNOB(kA, 0, {0, 1});");
  enter(kernel, first_);
  const Proposal proposal = Tuner(ledger_, context_.bench, 1).propose().value();
  ledger_.add_verdict(recorder_.enter(proposal), {Outcome::timeout}, {});
  EXPECT_FALSE(Tuner(ledger_, context_.bench, 1).propose());
}

TEST_F(Tuning, TakesTheMostKnobsAndPassesOverAKernelWithMore) {
  std::string values = "0";
  for (size_t value = 1; value < kKnobChoiceLimit; ++value) values += fmt::format(", {}", value);
  std::string knobs;
  for (size_t knob = 0; knob < kKnobLimit; ++knob) knobs += fmt::format("HONE_KNOB(k{}, 0, {{{}}});\n", knob, values);
  enter(kernel_of(50, knobs), first_);
  enter(kernel_of(50, knobs + "HONE_KNOB(kOneMore, 0, {0, 1});"), second_);
  Tuner tuner(ledger_, context_.bench, 1);
  EXPECT_THAT(tuner.propose(first_).value().candidate.knobs, SizeIs(kKnobLimit));
  EXPECT_FALSE(tuner.propose(second_));
}

TEST_F(Review, CreditsThePairedFigureAndListsWhatCameCloseToTodaysChampion) {
  const AttemptId start = enter(kernel_of(100)).id;
  const int64_t mark = last_measurement(ledger_, context_.bench.id);
  enter(kernel_of(101), first_);
  // The card has cooled down since the champion was timed, so the times differ by more than the race showed.
  const AttemptId winner = recorder_.enter({.proposer = "user", .shape = first_, .candidate = kernel_of(25)});
  ledger_.add_verdict(
      winner, {.outcome = Outcome::promoted, .shapes = {{first_, Micros(25), start, Speedup{2.25, 2, 2.5, 9}, true}}},
      {});
  const AttemptId close = enter(kernel_of(26), first_).id;
  enter(kernel_of(40), first_);

  EXPECT_NEAR(paired_gain(ledger_, context_.bench, mark), 1.5, 1e-9);
  context_.bench.shapes = {{first_, 1, Micros(20)}, {second_, 1, Micros(10)}};
  const RunReview review = review_run(ledger_, context_.bench, context_.run.id);
  EXPECT_THAT(review.wins, ElementsAre(Field(&RaceSummary::attempt, winner)));
  EXPECT_THAT(review.near_misses, ElementsAre(Field(&RaceSummary::attempt, close)));
  EXPECT_EQ(review.prospect.value().shape, second_);
}

}  // namespace
}  // namespace hone::test
