// How often the whole judge errs on a GPU. The shape is QR's smallest, whose times are the noisiest.
#include <fmt/core.h>

#include "measure/statistics.h"
#include "tests/fixture/gpu.h"
#include "tests/fixture/judge.h"

namespace hone::test {
namespace {

class GpuPromotion : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_GPU();
    Settings settings;
    settings.sanitize = false;  // it has no say in which kernel is faster
    fixture_.emplace("gpu", "qr", settings);
  }

  // blocked.cu, with its one launch at this shape made longer.
  [[nodiscard]] Candidate delayed(double cycles) const {
    const std::string delay = fmt::format(
        "#include <hone/sync.cuh>\n"
        "#define let_next_step_start() for (const auto start = clock64(); clock64() - start < {:.0f};)\n",
        cycles);
    return {delay + fixture_->problem().general.candidate.source};
  }

  const Shape shape_{{20, 32}};
  std::optional<JudgeFixture> fixture_;
};

TEST_F(GpuPromotion, ChampionBeatsItselfAtMostTwiceIn200) {
  const Candidate& champion = fixture_->problem().general.candidate;
  int promotions = 0;
  for (int round = 0; round < 200; ++round) {
    const Verdict verdict = fixture_->challenge(champion, champion, shape_);
    ASSERT_TRUE(is_correct(verdict.outcome)) << verdict.detail;
    promotions += verdict.outcome == Outcome::promoted ? 1 : 0;
  }
  fmt::print("promoted {} times in 200\n", promotions);
  EXPECT_LE(promotions, 2);
}

TEST_F(GpuPromotion, ThreePercentWinsTenTimesInTen) {
  constexpr double kBaseCycles = 100;
  const Candidate challenger = fixture_->whole(delayed(kBaseCycles));
  const Verdict alone = fixture_->evaluator().replay(challenger, shape_, Gate::benchmarks_only);
  ASSERT_TRUE(is_correct(alone.outcome)) << alone.detail;
  const ShapeResult& timed = alone.shapes.at(0);
  if (timed.clock_mhz == 0) GTEST_SKIP() << "needs NVML, to turn 3% into cycles";
  const Candidate champion = delayed(kBaseCycles + 0.03 * timed.time.count() * timed.clock_mhz);

  int promotions = 0;
  std::vector<double> gains;
  for (int round = 0; round < 10; ++round) {
    const Verdict verdict = fixture_->challenge(challenger, champion, shape_);
    ASSERT_TRUE(is_correct(verdict.outcome)) << verdict.detail;
    promotions += verdict.outcome == Outcome::promoted ? 1 : 0;
    gains.push_back(verdict.shapes.at(0).speedup->estimate);
  }
  const double gain = estimate_speedup({gains}, 0.9).estimate;
  fmt::print("promoted {} times in 10, at a measured speedup of {:.4f}\n", promotions, gain);
  ASSERT_LT(gain, 1.035) << "the delay is too long for this to show anything";
  EXPECT_EQ(promotions, 10);
}

}  // namespace
}  // namespace hone::test
