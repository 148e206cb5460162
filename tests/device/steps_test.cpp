#include "tests/fixture/court.h"

namespace hone::test {
namespace {

class Steps : public OnEachDevice {};

TEST_P(Steps, GemmHonoursTypesStridesAndTranspositions) {
  EXPECT_TRUE(ended(Court(GetParam()).judge(candidate("gemm")), Outcome::promoted));
}

TEST_P(Steps, BlocksOfAClusterShareMemory) {
  Court court(GetParam());
  if (court.evaluator().device().capability < 90) GTEST_SKIP() << "needs capability 90";
  EXPECT_TRUE(ended(court.judge(candidate("cluster")), Outcome::promoted));
}

TEST_P(Steps, DependentLaunchSeesThePreviousStep) {
  const Verdict verdict = Court(GetParam()).judge(candidate("dependent"));
  ASSERT_TRUE(ended(verdict, Outcome::promoted));
  ASSERT_EQ(verdict.shapes.at(0).steps.size(), 2);
  EXPECT_EQ(verdict.shapes[0].steps[0].name, "copy");
}

TEST_P(Steps, TensorMapReachesTheKernel) {
  Court court(GetParam());
  if (court.evaluator().device().capability < 90) GTEST_SKIP() << "needs capability 90";
  const Verdict verdict = court.judge(candidate("tensor_map"));
  EXPECT_TRUE(emulated() ? ended(verdict, Outcome::inconclusive, "inline PTX") : ended(verdict, Outcome::promoted));
}

TEST_P(Steps, TensorCoresCutTheirSumsInsteadOfRounding) {
  EXPECT_TRUE(ended(Court(GetParam()).judge(candidate("cut_sums")), Outcome::promoted));
}

RUN_ON_EACH_DEVICE(Steps);

}  // namespace
}  // namespace hone::test
