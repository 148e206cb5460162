#include <gmock/gmock.h>

#include <thread>

#include "support/text.h"
#include "tests/fixture/judge.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

using testing::HasSubstr;

class Drafts : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (IsSkipped()) return;
    judge_.emplace(GetParam(), "square");
    timed_ = tester().benchmarks().front();
  }

  DraftTester& tester() { return judge_->evaluator().tester(); }
  Candidate draft(const std::string& name, const KnobValues& knobs = {}) {
    return judge_->whole(candidate(name, knobs));
  }

  Candidate repeating(int times) {
    Candidate slow = draft("repeats");
    slow.source = replace_all(slow.source, "kRepeats = 1", "kRepeats = " + std::to_string(times));
    return slow;
  }

  // The kernel that prints its input, with more to do after that.
  Candidate printing_and(const std::string& statement) {
    Candidate changed = draft("prints_its_input");
    changed.source = replace_all(changed.source, "  square_entries(", statement + "\n  square_entries(");
    return changed;
  }

  std::optional<JudgeFixture> judge_;
  Case timed_;
};
RUN_ON_EACH_DEVICE(Drafts);

TEST_P(Drafts, CheckRepeatsItsInputsAndReturnsWhatAPassingRunPrinted) {
  const DraftTest all = tester().check(draft("prints_its_input"), timed_.shape, false);
  ASSERT_TRUE(ended(all.verdict, Outcome::not_faster, "correct on 3 cases"));
  EXPECT_THAT(all.printed, testing::StartsWith("[1x1 positive]\na[0] is "));
  EXPECT_EQ(split_lines(all.printed).size(), 6U);
  EXPECT_GT(all.device_time, Seconds(0));
  EXPECT_LT(all.device_time, all.verdict.total_time);
  EXPECT_EQ(all.verdict.kernels.size(), 1U);

  const DraftTest one = tester().check(draft("prints_its_input"), timed_, 1);
  EXPECT_EQ(split_lines(one.printed).size(), 2U);
  EXPECT_THAT(all.printed, testing::EndsWith(one.printed));
}

TEST_P(Drafts, FurtherDrawsFindARareErrorAndFindItAgain) {
  const Candidate rare = printing_and("if (a[0] < 0.15f) return;");
  ASSERT_TRUE(ended(tester().check(rare, timed_, 1).verdict, Outcome::not_faster));
  const DraftTest found = tester().check(rare, timed_, 100);
  EXPECT_TRUE(ended(found.verdict, Outcome::wrong, "in draw"));
  EXPECT_EQ(tester().check(rare, timed_, 100).verdict.detail, found.verdict.detail);
}

TEST_P(Drafts, WrongEntryIsNamedAndTheJudgeDrawsOtherInputs) {
  const Candidate wrong = draft("prints_its_input", {{"kSpoils", 1}});
  const DraftTest first = tester().check(wrong, timed_.shape, false);
  ASSERT_TRUE(ended(first.verdict, Outcome::wrong, "b[0, 1, 2]"));
  EXPECT_THAT(first.verdict.detail, HasSubstr("times its bound"));
  EXPECT_EQ(first.verdict.log, "");
  EXPECT_EQ(tester().check(wrong, timed_, 1).verdict.detail, first.verdict.detail);

  const Verdict judged = judge_->judge(wrong, timed_.shape);
  ASSERT_THAT(judged.log, HasSubstr("a[0] is"));
  EXPECT_THAT(judged.log, testing::Not(HasSubstr(split_lines(first.printed).back())));
  EXPECT_NE(judge_->judge(wrong, timed_.shape).log, judged.log);
}

TEST_P(Drafts, ThoroughCheckReachesTheWholeGate) {
  const Candidate narrow = draft("benchmark_family_only");
  EXPECT_TRUE(ended(tester().check(narrow, timed_.shape, false).verdict, Outcome::not_faster));
  EXPECT_TRUE(ended(tester().check(narrow, timed_.shape, true).verdict, Outcome::wrong, "normal"));
  EXPECT_TRUE(ended(tester().check(narrow, Shape{{1, 13}}, true).verdict, Outcome::wrong, "1x13 normal"));
}

TEST_P(Drafts, FloodOfPrintingIsCutShort) {
  const DraftTest test =
      tester().check(printing_and(R"(for (int i = 0; i < 99; ++i) printf("%99d\n", i);)"), timed_, 1);
  EXPECT_TRUE(ended(test.verdict, Outcome::not_faster));
  EXPECT_THAT(test.printed.size(), testing::AllOf(testing::Gt(4'000U), testing::Lt(9'000U)));
}

TEST_P(Drafts, FailuresAreVerdicts) {
  EXPECT_TRUE(ended(tester().check({"nonsense"}, timed_, 1).verdict, Outcome::compile_error));
  const Candidate right = repeating(1);
  EXPECT_TRUE(ended(tester().check(right, Shape{{2}}, false).verdict, Outcome::inconclusive, "write batchxn"));
  EXPECT_TRUE(ended(tester().check(right, Case{{{2, 3}}, "norml"}, 1).verdict, Outcome::inconclusive, "\"normal\""));
  EXPECT_TRUE(ended(tester().profile(right, {{{2, 3}}, "normal+odd"}, "").verdict, Outcome::inconclusive, "stress"));

  const Candidate declines =
      judge_->whole({"#include \"square.cuh\"\nHONE_PLAN(Plan& p, const Square&) { p.decline(); }"});
  EXPECT_TRUE(tester().time(declines, timed_.shape, {}).verdict.declined);

  const DraftTest crash = tester().check(printing_and("__syncthreads(); if (n > 0) __trap();"), timed_, 1);
  EXPECT_TRUE(ended(crash.verdict, Outcome::crashed));
  EXPECT_TRUE(!emulated() || contains(crash.printed, "a[0] is"));  // a GPU loses what a faulting kernel printed
}

TEST_P(Drafts, TimeRacesTheChampionAndNeitherPromotesNorDethrones) {
  const Champion slow{timed_.shape, AttemptId{4}, repeating(200)};
  const DraftTest raced = tester().time(repeating(1), timed_.shape, slow);
  ASSERT_TRUE(ended(raced.verdict, Outcome::not_faster, "the speed of #4"));
  EXPECT_FALSE(raced.verdict.shapes.at(0).promoted);
  EXPECT_GT(raced.verdict.shapes.at(0).speedup->estimate, 2);
  EXPECT_EQ(raced.champion_cases.at(0).input, timed_);
  EXPECT_GT(raced.champion_cases.at(0).timing->median, 2 * raced.verdict.cases.at(0).timing->median);

  const Champion broken{timed_.shape, AttemptId{5}, draft("writes_nothing")};
  const DraftTest alone = tester().time(repeating(1), timed_.shape, broken);
  EXPECT_TRUE(ended(alone.verdict, Outcome::not_faster, "the champion #5 could not race"));
  EXPECT_THAT(alone.verdict.dethroned, testing::IsEmpty());
  EXPECT_THAT(alone.champion_cases, testing::IsEmpty());
  EXPECT_EQ(alone.verdict.cases.at(0).timing->samples, 3);
}

TEST_P(Drafts, CancelledCallLeavesThePoolUsable) {
  const Candidate endless = draft("spins");
  judge_->evaluator().accepts(endless, timed_.shape);
  std::stop_source stop;
  const std::jthread canceller([&] {
    pause_for(Seconds(2));
    stop.request_stop();
  });
  {
    const StopScope scope(stop.get_token());
    EXPECT_THROW(tester().check(endless, timed_, 1), Interrupted);
  }
  EXPECT_TRUE(ended(tester().check(repeating(1), timed_, 1).verdict, Outcome::not_faster));
}

TEST_P(Drafts, PlantedSlowPhaseAndItsLineRankFirst) {
  const Candidate marked = draft("phases");
  const DraftTest test = tester().profile(marked, timed_, "");
  ASSERT_EQ(test.verdict.detail, "correct on " + to_string(timed_)) << test.verdict.log;
  const DraftProfile& profile = test.profile;
  ASSERT_EQ(profile.steps.size(), 2U);
  EXPECT_EQ(profile.kernel, "square");

  ASSERT_FALSE(profile.phases.empty());
  EXPECT_EQ(profile.phases.front().name, "chase");
  EXPECT_GT(profile.phases.front().share, 0.7);
  std::map<std::string, double> shares;
  std::set<std::string> phases;
  for (const PhaseTime& phase : profile.phases) {
    shares[phase.kernel] += phase.share;
    phases.insert(phase.kernel + " " + phase.name);
  }
  EXPECT_NEAR(shares["square"], 1, 1e-9);
  EXPECT_NEAR(shares["tidy<0>"], 1, 1e-9);
  EXPECT_THAT(phases, testing::IsSupersetOf({"square in a function", "square multiply", "tidy<0> tidy"}));

  if (contains(profile.why_no_lines, "not installed") || contains(profile.why_no_lines, "ERR_NVGPUCTRPERM")) {
    GTEST_SKIP() << "no lines: " << profile.why_no_lines;
  }
  ASSERT_FALSE(profile.lines.empty()) << profile.why_no_lines;
  const LineTime& slowest = profile.lines.front();
  ASSERT_EQ(slowest.file, "candidate.cu");
  EXPECT_THAT(split_lines(marked.source).at(slowest.line - 1), HasSubstr("the slow line"));
  EXPECT_GT(slowest.share, 0.7);
  EXPECT_EQ(slowest.stalls.empty(), emulated());
  EXPECT_EQ(profile.counters.empty(), emulated());
  EXPECT_THAT(profile.lines, testing::Contains(testing::Field(&LineTime::file, "square.cuh")));

  EXPECT_EQ(tester().profile(marked, timed_, "tidy").profile.kernel, "tidy<0>");
  EXPECT_THAT(tester().profile(marked, timed_, "other").profile.why_no_lines, HasSubstr("starts with other"));
}

}  // namespace
}  // namespace hone::test
