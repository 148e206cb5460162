#include <gmock/gmock.h>

#include "core/includes.h"
#include "executor/schedule.h"
#include "export/card_check.h"
#include "problem/folder.h"
#include "support/paths.h"
#include "tests/fixture/judge.h"
#include "tests/fixture/workspace.h"

namespace hone::test {
namespace {

class Steps : public OnEachDevice {};

TEST_P(Steps, GemmHonoursTypesStridesAndTranspositions) {
  EXPECT_TRUE(ended(JudgeFixture(GetParam()).judge(candidate("gemm")), Outcome::promoted));
}

TEST_P(Steps, BlocksOfAClusterShareMemory) {
  JudgeFixture fixture(GetParam());
  if (fixture.evaluator().device().capability < 90) GTEST_SKIP() << "needs capability 90";
  EXPECT_TRUE(ended(fixture.judge(candidate("cluster")), Outcome::promoted));
}

TEST_P(Steps, DependentLaunchSeesThePreviousStep) {
  const Verdict verdict = JudgeFixture(GetParam()).judge(candidate("dependent"));
  ASSERT_TRUE(ended(verdict, Outcome::promoted));
  ASSERT_EQ(verdict.shapes.at(0).steps.size(), 2);
  EXPECT_EQ(verdict.shapes[0].steps[0].name, "copy");
}

// Its grid has `extra` more blocks than fit: each takes all the shared memory of a multiprocessor.
Candidate cooperative(int extra) {
  return {R"(#include "square.cuh"
__global__ void square(const float* a, float* b, int count, int n) { square_entries(a, b, count, n); }
HONE_PLAN(Plan& plan, const Square& io) {
  const int blocks = plan.device.multiprocessors + )" +
          std::to_string(extra) + R"(;
  plan.launch(kernel("square"), {.grid = blocks, .block = 32, .shared = plan.device.shared_bytes, .cooperative = true},
              io.a, io.b, entries(io), io.n);
}
)"};
}

TEST_P(Steps, CooperativeGridMustBeResidentAllAtOnce) {
  JudgeFixture fixture(GetParam());
  EXPECT_TRUE(ended(fixture.judge(cooperative(1)), Outcome::bad_plan, "can be resident at once"));
  if (!emulated()) {
    EXPECT_TRUE(ended(fixture.judge(cooperative(0)), Outcome::promoted));
  }
}

TEST(CardChecks, CooperativeGridThatACardCannotHoldIsPassedOver) {
  const Problem problem = load_problem(data_root() / "tests/problems/square");
  const Route wide{Shape{{2, 16}}, with_headers(cooperative(1), problem.headers), "wide.cu"};
  const Route fitting{std::nullopt, with_headers(cooperative(0), problem.headers), "fitting.cu"};
  const Routing routing = CardCheck(problem, "L4", shared_cache(), {}).route({wide, fitting}, {*wide.shape}).at(0);
  EXPECT_EQ(routing.route.value().origin, "fitting.cu");
  EXPECT_THAT(routing.passed_over, testing::ElementsAre(testing::HasSubstr("59 blocks, and only 58")));
}

TEST(Residency, IsLimitedByThreadsRegistersSharedMemoryAndTheCard) {
  struct Row {
    std::string card;
    int64_t threads, registers, shared_bytes, blocks;
  };
  for (const Row& row : std::vector<Row>{{"H100", 32, 16, 0, 32 * 132},
                                         {"H100", 1000, 32, 0, 2 * 132},
                                         {"H100", 1024, 33, 0, 132},
                                         {"H100", 128, 168, 0, 3 * 132},
                                         {"H100", 128, 32, 113 << 10, 2 * 132},
                                         {"H100", 128, 32, (113 << 10) + 1, 132},
                                         {"A100", 256, 32, 0, 8 * 108},
                                         {"L4", 256, 32, 0, 6 * 58},
                                         {"L4", 32, 16, 0, 24 * 58}}) {
    Launch launch{"f", {row.blocks, 1, 1}, {row.threads, 1, 1}, {1, 1, 1}, row.shared_bytes, false, true};
    const KernelTraits kernel{.max_threads = 1024, .registers = row.registers};
    EXPECT_NO_THROW(check_launch_fits(launch, kernel, board_card(row.card))) << row.blocks;
    ++launch.grid[0];
    EXPECT_THROW(check_launch_fits(launch, kernel, board_card(row.card)), Fault) << row.blocks;
  }
}

TEST_P(Steps, TensorMapReachesTheKernel) {
  JudgeFixture fixture(GetParam());
  if (fixture.evaluator().device().capability < 90) GTEST_SKIP() << "needs capability 90";
  const Verdict verdict = fixture.judge(candidate("tensor_map"));
  EXPECT_TRUE(emulated() ? ended(verdict, Outcome::inconclusive, "inline PTX") : ended(verdict, Outcome::promoted));
}

TEST_P(Steps, TensorCoresCutTheirSumsInsteadOfRounding) {
  EXPECT_TRUE(ended(JudgeFixture(GetParam()).judge(candidate("cut_sums")), Outcome::promoted));
}

RUN_ON_EACH_DEVICE(Steps);

}  // namespace
}  // namespace hone::test
