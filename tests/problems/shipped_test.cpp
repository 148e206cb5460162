#include <set>

#include "config/problem_folder.h"
#include "tests/fixture/court.h"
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
  EXPECT_FALSE(seen.empty());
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
