// What the judge asks of a kernel for a problem.cu beyond the problem's own cases, and what it says of a wrong one.
#include <gmock/gmock.h>

#include <cmath>

#include "judge/suite.h"
#include "measure/harness.h"
#include "problem/folder.h"
#include "support/error.h"
#include "support/text.h"
#include "tests/fixture/judge.h"

namespace hone::test {
namespace {

using testing::ContainsRegex;

// The shape names the way in which the kernel is wrong, so that the tests compile it only once.
class Rows : public OnEachDevice {
 protected:
  static Verdict judge(int way, const std::string& tier = "plain") {
    Settings settings;
    settings.accuracy = tier;
    JudgeFixture fixture(GetParam(), "rows", settings);
    return fixture.judge({fixture.problem().general.candidate.source, {{"kFaulty", 1}}}, Shape{{4, 40, way}});
  }
};

enum Way { kRight, kNoMaximum, kDropsNan, kSpreadsNan, kTwoWrong, kUnwritten, kOtherInfinity, kReadsPoison };

TEST_P(Rows, RightAnswerThatHoldsInfinitiesPassesEveryStress) {
  const Verdict verdict = judge(kRight, "exact");
  EXPECT_TRUE(ended(verdict, Outcome::not_faster, "correct"));
  EXPECT_EQ(verdict.cases.size(), 1 + every_stress().size());
}

TEST_P(Rows, OverflowOnAlteredInputsIsWrong) { EXPECT_TRUE(ended(judge(kNoMaximum), Outcome::wrong, "normal+large")); }

TEST_P(Rows, NanThatDoesNotShowIsWrong) {
  EXPECT_THAT(judge(kDropsNan).detail, ContainsRegex("normal\\+nan: .* x\\[[0-3], [0-9]+\\] is nan, which must show"));
}

TEST_P(Rows, NanThatReachesAnotherMemberIsWrong) {
  EXPECT_TRUE(ended(judge(kSpreadsNan), Outcome::wrong, "must leave the other members of the batch right"));
}

TEST_P(Rows, WrongAnswerSaysWhereAndByHowMuch) {
  EXPECT_THAT(judge(kTwoWrong).detail,
              ContainsRegex("out\\[2, [57]\\] is 42 where -[0-9.]+ is wanted; 2 of 160 elements are wrong"));
}

TEST_P(Rows, UnwrittenElementAndInfinityOfTheOtherSignAreWrong) {
  EXPECT_TRUE(ended(judge(kUnwritten), Outcome::wrong, "limit"));
  EXPECT_TRUE(ended(judge(kOtherInfinity), Outcome::wrong, "is inf where -inf is wanted"));
}

TEST_P(Rows, OtherBitsFromTheSameInputAreWrongOnlyWhereTheTierSaysSo) {
  EXPECT_TRUE(ended(judge(kReadsPoison), Outcome::not_faster, "correct"));
  EXPECT_TRUE(ended(judge(kReadsPoison, "exact"), Outcome::wrong, "same bits from the same input, but out[0, 0] is"));
}

RUN_ON_EACH_DEVICE(Rows);

TEST(CheckerThatNamesNoPlace, GeneralKernelShowsIt) {
  JudgeFixture fixture("emulator");
  const std::string source = replace_all(fixture.problem().general.candidate.source, "__syncthreads();",
                                         "__syncthreads();\n    if (n == 5) b[31] = 42;");
  EXPECT_THAT(fixture.judge({source}).detail,
              ContainsRegex("b\\[1, 1, 1\\] is 42 where the general kernel has [0-9.]+; 1 of 50 elements"));
}

TEST(TimedCalls, CountTheOutputsToo) {
  Contract contract{{"n"}, {{"x", Element::u8, {"1024"}}}, {{"out", Element::u8, {"1024", "n"}}}};
  EXPECT_EQ(timed_calls(contract, {{1}}), 50);
  EXPECT_EQ(timed_calls(contract, {{100 << 10}}), 10);
  EXPECT_EQ(timed_calls(contract, {{2 << 20}}), 1);
}

TEST(EmulatedShape, ThatCannotFitIsRefusedBeforehand) {
  Problem problem = load_problem(find_problem("dit_swiglu"));
  problem.emulated.front().shape = {{30000, 30000}};
  Settings settings;
  settings.limits.memory_bytes = 1024 * kMiB;
  EXPECT_THAT([&] { return rules_for(problem, settings, true); },
              testing::ThrowsMessage<UsageError>(ContainsRegex("30000x30000 .* limits.memory_mb, which is 1024")));
  EXPECT_EQ(rules_for(problem, settings, false).lack_of_room({{30000, 30000}}), "");
  EXPECT_TRUE(ended(JudgeFixture("emulator").judge(candidate("writes_nothing"), Shape{{1, 20000}}),
                    Outcome::inconclusive, "limits.memory_mb"));
}

TEST(HostTensor, ReadsEveryType) {
  const auto value = [](Element element, const std::string& bytes) {
    return HostTensor{{"x", element}, {}, bytes}.at(0);
  };
  EXPECT_EQ(value(Element::f16, "\xff\xfb"), -65504);
  EXPECT_EQ(value(Element::f16, std::string("\1\0", 2)), 0x1p-24);
  EXPECT_EQ(value(Element::bf16, "\xc0\x3f"), 1.5);
  EXPECT_EQ(value(Element::f8, "\x7e"), 448);
  EXPECT_EQ(value(Element::i16, "\xfe\xff"), -2);
  EXPECT_EQ(value(Element::u8, "\xfe"), 254);
  for (const Element element : {Element::f64, Element::f32, Element::f16, Element::bf16}) {
    EXPECT_TRUE(std::isnan(value(element, non_finite_bytes(element, false))));
    EXPECT_EQ(value(element, non_finite_bytes(element, true)), INFINITY);
  }
}

}  // namespace
}  // namespace hone::test
