// Champions that fail while they defend a shape.
#include <gmock/gmock.h>

#include "judge/champion_fault.h"
#include "search/attempt_recorder.h"
#include "tests/fixture/judge.h"

namespace hone::test {
namespace {

using testing::HasSubstr;

TEST(Blame, ChampionAnswersOnlyForWhatNothingElseExplains) {
  const auto blame = [](Outcome outcome, Cause cause, Micros recorded = Micros(50)) {
    return blame_for({{.time = recorded}, Fault(outcome, "", "", cause)}, {.run = Seconds(10)});
  };
  for (const Outcome own :
       {Outcome::wrong, Outcome::crashed, Outcome::timeout, Outcome::compile_error, Outcome::bad_plan}) {
    EXPECT_EQ(blame(own, Cause::other), Blame::champion) << own;
  }
  EXPECT_EQ(blame(Outcome::inconclusive, Cause::other), Blame::surroundings);
  EXPECT_EQ(blame(Outcome::timeout, Cause::compile_limit), Blame::surroundings);
  EXPECT_EQ(blame(Outcome::compile_error, Cause::compile_limit), Blame::surroundings);
  EXPECT_EQ(blame(Outcome::timeout, Cause::run_limit), Blame::unclear);
  EXPECT_EQ(blame(Outcome::timeout, Cause::run_limit, Seconds(8)), Blame::surroundings);
}

// A ledger whose champions are planted, and challengers that reach it as a run's do.
class Dethroning : public OnEachDevice {
 protected:
  void open(const Settings& settings = {}) {
    fixture_.emplace(GetParam(), "square", settings);
    bench_ = ledger_.add_bench(fixture_->evaluator().bench());
    run_ = ledger_.add_run({.bench = bench_.id, .command = "run"});
  }

  [[nodiscard]] Candidate honest(int repeats = 1) const {
    Candidate kernel = fixture_->problem().general.candidate;
    kernel.knobs = {{"kRepeats", repeats}};
    return kernel;
  }

  [[nodiscard]] std::optional<AttemptId> champion() const {
    const std::vector<Champion> champions = ledger_.champions(bench_);
    return champions.empty() ? std::nullopt : std::optional(champions.front().attempt);
  }

  AttemptId crown(const Candidate& kernel) {
    const AttemptId id = ledger_.add_attempt(run_, {.proposer = "seed", .candidate = fixture_->whole(kernel)});
    const ShapeResult win{
        .shape = bench_.shapes.at(0).shape, .time = Micros(50), .rival = champion(), .promoted = true};
    EXPECT_TRUE(ledger_.add_verdict(id, {.outcome = Outcome::promoted, .shapes = {win}}, {}));
    return id;
  }

  Verdict challenge(const Candidate& kernel) {
    const RunContext context{ledger_, fixture_->evaluator(), fixture_->problem(), bench_, run_};
    AttemptRecorder recorder(context);
    return recorder.judge(recorder.enter({.proposer = "tuner", .candidate = fixture_->whole(kernel)})).verdict;
  }

  [[nodiscard]] std::string reason(AttemptId id) const { return ledger_.dethronement_of(id).value_or("it reigns"); }

 private:
  TempDir folder_;
  Ledger ledger_{folder_.path(), Ledger::Access::write};
  std::optional<JudgeFixture> fixture_;
  Bench bench_;
  hone::Run run_;
};

TEST_P(Dethroning, ChallengerMustBeatThePredecessorOfAWrongChampion) {
  open();
  const AttemptId predecessor = crown(honest());
  const AttemptId wrong = crown(candidate("first_matrix_only"));
  const Verdict verdict = challenge(honest(200));
  ASSERT_TRUE(ended(verdict, Outcome::not_faster));
  EXPECT_EQ(verdict.shapes.at(0).rival, predecessor);
  EXPECT_EQ(champion(), predecessor);
  EXPECT_THAT(reason(wrong), HasSubstr("wrong: "));
}

TEST_P(Dethroning, EveryBrokenChampionFallsInTurnAndTheShapeGoesToTheChallenger) {
  open();
  const AttemptId crashes = crown(candidate("faults"));
  const AttemptId too_large = crown(candidate("too_much_shared"));
  const AttemptId not_code = crown({"no kernel;"});
  EXPECT_TRUE(ended(challenge(honest()), Outcome::promoted, "the champion #1 is dethroned"));
  EXPECT_THAT(reason(crashes), HasSubstr("crashed: "));
  EXPECT_THAT(reason(too_large), HasSubstr("bad_plan: "));
  EXPECT_THAT(reason(not_code), HasSubstr("compile_error: "));
  EXPECT_EQ(champion(), AttemptId{4});
}

// The shortest screen and final call a champion seven times.
TEST_P(Dethroning, OneWrongCallSufficesEarlyOrLate) {
  open();
  const AttemptId early = crown(candidate("wrong_once", {{"kBadCall", 2}}));
  const AttemptId late = crown(candidate("wrong_once", {{"kBadCall", 7}}));
  EXPECT_TRUE(ended(challenge(honest()), Outcome::promoted));
  EXPECT_THAT(reason(early), HasSubstr("wrong: "));
  EXPECT_THAT(reason(late), HasSubstr("wrong: "));
}

TEST_P(Dethroning, ChampionThatHangsTwiceFalls) {
  Settings settings;
  settings.limits.run = Seconds(1.5);
  open(settings);
  const AttemptId hangs = crown(candidate("spins"));
  EXPECT_TRUE(ended(challenge(honest()), Outcome::promoted));
  EXPECT_THAT(reason(hangs), HasSubstr("timeout: "));
}

TEST_P(Dethroning, ChallengerThatFailsTheGateStillBringsItAbout) {
  open();
  const AttemptId wrong = crown(candidate("first_matrix_only"));
  EXPECT_TRUE(ended(challenge(candidate("benchmark_family_only")), Outcome::wrong, "the champion #1 is dethroned"));
  EXPECT_THAT(reason(wrong), HasSubstr("wrong: "));
  EXPECT_EQ(champion(), std::nullopt);
}

TEST_P(Dethroning, ChallengerThatFailsInTheRaceLeavesTheChampionAlone) {
  open();
  const AttemptId sound = crown(honest());
  EXPECT_TRUE(ended(challenge(candidate("idles_later")), Outcome::wrong));
  EXPECT_EQ(champion(), sound);
}

TEST_P(Dethroning, ChampionThatTheEmulatorCannotRunStays) {
  open();
  const AttemptId sound = crown(candidate("uses_ptx"));
  EXPECT_TRUE(ended(challenge(honest(200)), emulated() ? Outcome::inconclusive : Outcome::not_faster, "#1"));
  EXPECT_EQ(champion(), sound);
}

RUN_ON_EACH_DEVICE(Dethroning);

}  // namespace
}  // namespace hone::test
