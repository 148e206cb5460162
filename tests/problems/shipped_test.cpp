#include <algorithm>
#include <set>

#include "problem/folder.h"
#include "tests/fixture/gpu.h"
#include "tests/fixture/judge.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

class Shipped : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Each, Shipped, testing::ValuesIn(problem_names()));

Problem load(const std::string& name) { return load_problem(find_problem(name)); }

Result check_problem(const std::string& name, const std::string& evaluator) {
  Workspace space;
  return space.share_cache().hone({"problem", "check", name, "--evaluator", evaluator});
}

TEST_P(Shipped, StartingKernelsPassOnTheEmulatorAndSpoiltResultsFail) {
  const Result result = check_problem(GetParam(), "emulator");
  EXPECT_TRUE(exited(result, 0, "slightly off"));
  const Problem problem = load(GetParam());
  // It would leave out one that declines every shape.
  for (const ShippedKernel& kernel : problem.starts) EXPECT_THAT(result.out, testing::HasSubstr(kernel.file));
}

// Each file once, apart from those that the test above judges with the same knobs.
std::vector<ShippedKernel> other_champions(const Problem& problem) {
  std::set<std::string> seen;
  std::vector<ShippedKernel> kernels;
  for (const ShippedKernel& kernel : problem.champions) {
    const bool starts = std::ranges::count(problem.starts, kernel.candidate, &ShippedKernel::candidate) > 0;
    if (seen.insert(kernel.file).second && !starts) kernels.push_back(kernel);
  }
  return kernels;
}

TEST_P(Shipped, OtherChampionsPassOnTheEmulator) {
  const std::vector<ShippedKernel> kernels = other_champions(load(GetParam()));
  if (kernels.empty()) GTEST_SKIP() << "its champions are starting kernels";
  JudgeFixture fixture("emulator", GetParam());
  for (const ShippedKernel& kernel : kernels) {
    const Verdict verdict = fixture.judge(kernel.candidate);
    const bool is_timed = !verdict.shapes.empty();  // else it accepts only shapes that are too large for that
    EXPECT_TRUE(is_timed ? ended(verdict, Outcome::promoted) : ended(verdict, Outcome::not_faster, "correct at"))
        << kernel.file;
  }
}

TEST_P(Shipped, TunerAndAskWorkOnIt) {
  Workspace space;
  space.share_cache().write("config.yaml", "evaluator: emulator\nstart: [simple.cu]\nproblem: " + GetParam());
  ASSERT_TRUE(exited(space.hone({"run", "--attempts", "1"}), 0));
  const nlohmann::json tuned = space.hone({"history", "--proposer", "tuner", "--json"}).json();
  const Problem problem = load(GetParam());
  ASSERT_EQ(tuned.size(), resolve_knobs(problem.general.candidate).empty() ? 0 : 1);
  for (const nlohmann::json& attempt : tuned) EXPECT_THAT(attempt["outcome"], testing::AnyOf("promoted", "not_faster"));
  EXPECT_THAT(space.hone({"ask"}).out,
              testing::AllOf(testing::HasSubstr(problem.notes), testing::HasSubstr("HONE_PLAN")));
}

TEST_P(Shipped, ExportOfEachTierCompilesForEveryBoardCard) {
  Workspace space;
  space.share_cache();
  const Problem problem = load(GetParam());
  for (const std::string& tier : problem.contract.accuracies) {
    EXPECT_TRUE(exited(space.hone({"export", "--check", "--problem", GetParam(), "--accuracy", tier}), 0, "L4"));
    EXPECT_THAT(space.read("submission.py"), testing::Not(testing::ContainsRegex("torch\\.(geqrf|linalg)|cusolver")));
  }
}

class GpuShipped : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { REQUIRE_GPU(); }
};
INSTANTIATE_TEST_SUITE_P(Gpu, GpuShipped, testing::ValuesIn(problem_names()));

TEST_P(GpuShipped, StartingKernelsPassAndSpoiltResultsFail) {
  EXPECT_TRUE(exited(check_problem(GetParam(), "gpu"), 0, "slightly off"));
}

TEST_P(GpuShipped, EveryChampionPassesTheGateAtItsShapeAndTier) {
  if (probe_gpu().capability != 90) GTEST_SKIP() << "the champions are made for an H100 or an H200";
  const Problem problem = load(GetParam());
  if (problem.champions.empty()) GTEST_SKIP() << "it has only starting kernels";
  for (const std::string& tier : problem.contract.accuracies) {
    Settings settings;
    settings.accuracy = tier;
    JudgeFixture fixture("gpu", GetParam(), settings);
    for (const ShippedKernel& kernel : problem.champions) {
      if (kernel.accuracy != tier) continue;
      const Verdict verdict = fixture.evaluator().replay(kernel.candidate, kernel.shape);
      EXPECT_TRUE(is_correct(verdict.outcome))
          << kernel.file << " at " << to_string(kernel.shape) << ", " << tier << ": " << verdict.detail;
    }
  }
}

}  // namespace
}  // namespace hone::test
