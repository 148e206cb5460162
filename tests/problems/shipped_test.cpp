#include <set>

#include "support/paths.h"
#include "tests/fixture/court.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

std::vector<std::string> shipped_problems() {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(data_root() / "kernels")) {
    if (fs::exists(entry.path() / "problem.yaml")) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

class Shipped : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Each, Shipped, testing::ValuesIn(shipped_problems()));

TEST_P(Shipped, StartingKernelsPassOnTheEmulator) {
  Court court("emulator", GetParam());
  for (const ShippedKernel& kernel : court.problem().starts) {
    EXPECT_TRUE(ended(court.judge(kernel.candidate), Outcome::promoted)) << kernel.file;
  }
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
