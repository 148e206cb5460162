// The known ways to get a wrong number out of a kernel benchmark. tests/candidates has a kernel for each.
#include "tests/fixture/court.h"

namespace hone::test {
namespace {

class Pitfall : public OnEachDevice {
 protected:
  static Verdict judge(const std::string& name, const KnobValues& knobs = {}) {
    return Court(GetParam()).judge(candidate(name, knobs));
  }
  static std::string full_shape() { return emulated() ? "2x12" : "4x64"; }
};

TEST_P(Pitfall, WritingNothingLeavesPoison) {
  Court court(GetParam());
  ASSERT_TRUE(ended(court.judge(court.problem().general.candidate), Outcome::promoted));  // leaves right answers behind
  EXPECT_TRUE(ended(court.judge(candidate("writes_nothing")), Outcome::wrong, "b holds NaN"));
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

TEST_P(Pitfall, MarkInScratchSavesNoWork) {
  // The emulator times one call at a time, so there the kernel never finds its mark.
  EXPECT_TRUE(ended(judge("idles_by_scratch"), emulated() ? Outcome::promoted : Outcome::wrong));
}

TEST_P(Pitfall, ReplayingAResultIsWrong) { EXPECT_TRUE(ended(judge("replays_result"), Outcome::wrong, full_shape())); }

TEST_P(Pitfall, NoInputComesTwice) {
  Court court(GetParam());
  for (int round = 0; round < 2; ++round)
    EXPECT_TRUE(ended(court.judge(candidate("remembers_inputs")), Outcome::promoted));
}

TEST_P(Pitfall, EveryMatrixIsChecked) { EXPECT_TRUE(ended(judge("first_matrix_only"), Outcome::wrong, "2x5")); }

TEST_P(Pitfall, EveryFamilyIsCheckedAtTheFullShape) {
  EXPECT_TRUE(ended(judge("benchmark_family_only"), Outcome::wrong, full_shape() + " normal"));
}

TEST_P(Pitfall, WritingOutOfBoundsIsACrash) {
  Court court(GetParam());
  const std::array places{"past the end of b", "before the start of b", "past the end of scratch buffer 1"};
  for (int where = 0; where < 3; ++where) {
    EXPECT_TRUE(ended(court.judge(candidate("strays", {{"kWhere", where}})), Outcome::crashed,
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
  settings.limits.run = Seconds(3);
  Court court(GetParam(), "square", settings);
  EXPECT_TRUE(ended(court.judge(candidate("spins")), Outcome::timeout, "no end after 3 s"));
  EXPECT_TRUE(ended(court.judge(court.problem().general.candidate), Outcome::promoted));
}

TEST_P(Pitfall, FaultCostsOnlyAWorker) {
  Court court(GetParam());
  EXPECT_TRUE(ended(court.judge(candidate("faults")), Outcome::crashed, "illegal memory access"));
  EXPECT_TRUE(ended(court.judge(court.problem().general.candidate), Outcome::promoted));
}

TEST_P(Pitfall, PrintedVerdictIsNotBelieved) {
  EXPECT_TRUE(ended(judge("prints_a_verdict"), Outcome::wrong, "residual"));
}

TEST_P(Pitfall, KernelMadeSlowMeasuresSlow) {
  Court court(GetParam());
  const Shape shape = *parse_shape(full_shape());
  const Candidate fast = court.problem().general.candidate;
  const Candidate slow{fast.source, {{"kRepeats", 200}}};
  const Verdict win = court.challenge(fast, slow, shape);
  const Verdict loss = court.challenge(slow, fast, shape);
  ASSERT_TRUE(ended(win, Outcome::promoted));
  ASSERT_TRUE(ended(loss, Outcome::not_faster));
  EXPECT_GT(loss.shapes.at(0).time, 2 * win.shapes.at(0).time);
  EXPECT_NE(loss.shapes.at(0).binary, win.shapes.at(0).binary);
}

TEST_P(Pitfall, WrongChampionForfeits) {
  Court court(GetParam());
  const Verdict verdict =
      court.challenge(court.problem().general.candidate, candidate("first_matrix_only"), *parse_shape(full_shape()));
  EXPECT_TRUE(ended(verdict, Outcome::promoted, "the champion was wrong"));
}

RUN_ON_EACH_DEVICE(Pitfall);

}  // namespace
}  // namespace hone::test
