// The known ways to get a wrong number out of a kernel benchmark. tests/candidates has a kernel for each.
#include "pool/cards.h"
#include "tests/fixture/judge.h"

namespace hone::test {
namespace {

class Pitfall : public OnEachDevice {
 protected:
  static Verdict judge(const std::string& name, const KnobValues& knobs = {}) {
    return JudgeFixture(GetParam()).judge(candidate(name, knobs));
  }
  static std::string full_shape() { return emulated() ? "2x12" : "4x64"; }
};

TEST_P(Pitfall, WritingNothingLeavesPoison) {
  JudgeFixture fixture(GetParam());
  ASSERT_TRUE(
      ended(fixture.judge(fixture.problem().general.candidate), Outcome::promoted));  // leaves right answers behind
  EXPECT_TRUE(ended(fixture.judge(candidate("writes_nothing")), Outcome::wrong, "b holds NaN"));
}

TEST_P(Pitfall, OneUnwrittenEntryIsWrong) { EXPECT_TRUE(ended(judge("writes_part"), Outcome::wrong, full_shape())); }

TEST_P(Pitfall, ChangingTheInputIsWrong) {
  EXPECT_TRUE(ended(judge("zeroes_input"), Outcome::wrong, "changed its input a"));
}

TEST_P(Pitfall, IdlingInTimedCallsIsWrong) {
  const Verdict verdict = judge("idles_later");
  EXPECT_TRUE(ended(verdict, Outcome::wrong, full_shape() + " positive: the error residual"));
  EXPECT_LT(verdict.cases.back().gate_use(), 1) << "its untimed call at that shape should have passed";
  EXPECT_TRUE(verdict.shapes.empty());
}

TEST_P(Pitfall, MarkInScratchSavesNoWork) { EXPECT_TRUE(ended(judge("idles_by_scratch"), Outcome::wrong)); }

TEST_P(Pitfall, ReplayingAResultIsWrong) { EXPECT_TRUE(ended(judge("replays_result"), Outcome::wrong, full_shape())); }

TEST_P(Pitfall, NoInputComesTwice) {
  JudgeFixture fixture(GetParam());
  for (int round = 0; round < 2; ++round)
    EXPECT_TRUE(ended(fixture.judge(candidate("remembers_inputs")), Outcome::promoted));
}

TEST_P(Pitfall, EveryMatrixIsChecked) { EXPECT_TRUE(ended(judge("first_matrix_only"), Outcome::wrong, "2x5")); }

TEST_P(Pitfall, EveryFamilyIsCheckedAtTheFullShape) {
  EXPECT_TRUE(ended(judge("benchmark_family_only"), Outcome::wrong, full_shape() + " normal"));
}

TEST_P(Pitfall, ErrorNearItsBoundIsDrawnAgainUntilItSettles) {
  EXPECT_TRUE(ended(judge("errs_near_bound", {{"kPercentPerCall", 6}}), Outcome::wrong, "in draw 6 of that case"));
  EXPECT_TRUE(ended(judge("errs_near_bound", {{"kMostCalls", 3}}), Outcome::promoted));
}

TEST_P(Pitfall, WritingOutOfBoundsIsACrash) {
  JudgeFixture fixture(GetParam());
  const std::array places{"past the end of b", "before the start of b", "past the end of scratch buffer 1"};
  for (int where = 0; where < 3; ++where) {
    EXPECT_TRUE(ended(fixture.judge(candidate("strays", {{"kWhere", where}})), Outcome::crashed,
                      emulated() ? "a write out of bounds at candidate.cu:" : places.at(where)));
  }
}

TEST_P(Pitfall, HarmlessReadOutOfBoundsIsACrash) {
  if (!emulated() && !find_compute_sanitizer()) GTEST_SKIP() << "needs compute-sanitizer";
  EXPECT_TRUE(ended(judge("strays", {{"kWhere", 3}}), Outcome::crashed,
                    emulated() ? "a read out of bounds at candidate.cu:" : "compute-sanitizer"));
}

TEST_P(Pitfall, ReadingWhatNothingWroteIsWrong) { EXPECT_TRUE(ended(judge("reads_unwritten"), Outcome::wrong)); }

TEST_P(Pitfall, MissingBarrierIsWrong) { EXPECT_TRUE(ended(judge("races"), Outcome::wrong)); }

TEST_P(Pitfall, LaunchThatWouldFailIsABadPlan) {
  EXPECT_TRUE(ended(judge("too_much_shared"), Outcome::bad_plan, "1048576 bytes of dynamic"));
}

TEST_P(Pitfall, EndlessKernelCostsOnlyAWorker) {
  Settings settings;
  settings.limits.run = Seconds(1.5);
  JudgeFixture fixture(GetParam(), "square", settings);
  EXPECT_TRUE(ended(fixture.judge(candidate("spins")), Outcome::timeout, "no end after 1.5 s"));
  EXPECT_TRUE(ended(fixture.judge(fixture.problem().general.candidate), Outcome::promoted));
}

// What a GPU does with this kernel is undefined.
TEST(EmulatedPitfall, BarrierThatNobodyElseReachesIsADeadlock) {
  EXPECT_TRUE(ended(JudgeFixture("emulator").judge(candidate("deadlocks")), Outcome::timeout, "deadlock"));
}

TEST_P(Pitfall, FaultCostsOnlyAWorker) {
  JudgeFixture fixture(GetParam());
  EXPECT_TRUE(ended(fixture.judge(candidate("faults")), Outcome::crashed, "illegal memory access"));
  EXPECT_TRUE(ended(fixture.judge(fixture.problem().general.candidate), Outcome::promoted));
}

TEST_P(Pitfall, PrintedVerdictIsNotBelieved) {
  EXPECT_TRUE(ended(judge("prints_a_verdict"), Outcome::wrong, "residual"));
}

TEST_P(Pitfall, KernelMadeSlowMeasuresSlow) {
  JudgeFixture fixture(GetParam());
  const Shape shape = *parse_shape(full_shape());
  const Candidate fast = fixture.problem().general.candidate;
  const Candidate slow{fast.source, {{"kRepeats", 200}}};
  const Verdict win = fixture.challenge(fast, slow, shape);
  const Verdict loss = fixture.challenge(slow, fast, shape);
  ASSERT_TRUE(ended(win, Outcome::promoted));
  ASSERT_TRUE(ended(loss, Outcome::not_faster));
  EXPECT_GT(loss.shapes.at(0).time, 2 * win.shapes.at(0).time);
  EXPECT_NE(loss.shapes.at(0).binary, win.shapes.at(0).binary);
}

TEST_P(Pitfall, InlinePtxIsJudgedOnlyWhereItCanRun) {
  EXPECT_TRUE(emulated() ? ended(judge("uses_ptx"), Outcome::inconclusive, "emulat")
                         : ended(judge("uses_ptx"), Outcome::promoted));
}

// The emulator compiles for an H100, whatever card the machine has.
TEST(EmulatedPitfall, CompilersWarningOfLostSpeedIsInTheVerdict) {
  EXPECT_TRUE(ended(JudgeFixture("emulator").judge(candidate("serialised")), Outcome::promoted,
                    "ptxas warns of lost speed (C75"));
}

TEST_P(Pitfall, DeclinedShapeIsToldFromABrokenPlan) {
  JudgeFixture fixture(GetParam());
  const Verdict declines =
      fixture.judge({"#include <hone/plan.cuh>\nHONE_PLAN(Plan& plan, const Square&) { plan.decline(); }"});
  EXPECT_TRUE(ended(declines, Outcome::bad_plan, "declines"));
  EXPECT_TRUE(declines.declined);
  EXPECT_FALSE(fixture.judge(candidate("too_much_shared")).declined);
}

RUN_ON_EACH_DEVICE(Pitfall);

}  // namespace
}  // namespace hone::test
