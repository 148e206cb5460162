#include <set>

#include "config/problem_folder.h"
#include "tests/fixture/court.h"
#include "tests/fixture/gpu.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

class Shipped : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Each, Shipped, testing::ValuesIn(problem_names()));

TEST_P(Shipped, StartingKernelsPassOnTheEmulatorAndSpoiltResultsFail) {
  Workspace space;
  EXPECT_TRUE(
      exited(space.share_cache().hone({"problem", "check", GetParam(), "--evaluator", "emulator"}), 0, "slightly off"));
}

TEST_P(Shipped, ChampionsPassOnTheEmulatorUnlessItCannotRunThem) {
  Court court("emulator", GetParam());
  std::set<std::string> seen;
  for (const ShippedKernel& kernel : court.problem().champions) {
    if (!seen.insert(kernel.file).second) continue;
    const Verdict verdict = court.judge(kernel.candidate);
    EXPECT_TRUE(ended(verdict, verdict.outcome == Outcome::inconclusive ? Outcome::inconclusive : Outcome::promoted,
                      verdict.outcome == Outcome::inconclusive ? "emulat" : ""))
        << kernel.file;
  }
  if (seen.empty()) GTEST_SKIP() << "it has only starting kernels";
}

TEST_P(Shipped, StartingKernelsPassOnTheGpuAndSpoiltResultsFail) {
  REQUIRE_GPU();
  Workspace space;
  EXPECT_TRUE(
      exited(space.share_cache().hone({"problem", "check", GetParam(), "--evaluator", "gpu"}), 0, "slightly off"));
}

TEST_P(Shipped, TunerAndAskWorkOnIt) {
  Workspace space;
  space.share_cache().write("config.yaml", "evaluator: emulator\nstart: [simple.cu]\nproblem: " + GetParam());
  ASSERT_TRUE(exited(space.hone({"run", "--attempts", "1"}), 0));
  const nlohmann::json tuned = space.hone({"history", "--proposer", "tuner", "--json"}).json();
  const Problem problem = load_problem(find_problem(GetParam()));
  ASSERT_EQ(tuned.size(), resolve_knobs(problem.general.candidate).empty() ? 0 : 1);
  for (const nlohmann::json& attempt : tuned) EXPECT_THAT(attempt["outcome"], testing::AnyOf("promoted", "not_faster"));
  EXPECT_THAT(space.hone({"ask"}).out,
              testing::AllOf(testing::HasSubstr(problem.notes), testing::HasSubstr("HONE_PLAN")));
}

TEST_P(Shipped, ExportOfEachTierCompilesForEveryBoardCard) {
  Workspace space;
  space.share_cache();
  const Court court("emulator", GetParam());
  for (const std::string& tier : court.problem().contract.accuracies) {
    EXPECT_TRUE(exited(space.hone({"export", "--check", "--problem", GetParam(), "--accuracy", tier}), 0, "L4"));
    EXPECT_THAT(space.read("submission.py"), testing::Not(testing::ContainsRegex("torch\\.(geqrf|linalg)|cusolver")));
  }
}

}  // namespace
}  // namespace hone::test
