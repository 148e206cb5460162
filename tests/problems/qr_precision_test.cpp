// These matrices make a column collect the rounding errors of strips.cu. It saves work with 11-bit products where a
// column looks small beside the matrix, so they come with first columns of weights on both sides of that choice.
#include <lapacke.h>

#include <cmath>
#include <numbers>
#include <random>

#include "tests/fixture/judge.h"
#include "tests/problems/qr_reference.h"

namespace hone::test {
namespace {

struct Square {
  int n;
  std::vector<float> entries = std::vector<float>(static_cast<size_t>(n) * n);

  float& at(int row, int column) { return entries[static_cast<size_t>(row) * n + column]; }
};

Square companion(int n) { return {n, make_matrix(n, n, companion_entry(n))}; }

// Each reflector meets the last column's three rows at right angles to it, so that its weights are only rounding
// errors.
Square cancelling(int n) {
  constexpr float kBasis[3][3] = {{2, -1, 2}, {2, 2, -1}, {-1, 2, 2}};
  Square a{n};
  std::vector<float> tau(n);
  std::mt19937 random(n);
  for (int j = 0; j < n - 3; ++j) {
    const float angle = std::uniform_real_distribution<float>(0, 2 * std::numbers::pi_v<float>)(random);
    for (int i = 0; i < 3; ++i)
      a.at(n - 3 + i, j) = (std::cos(angle) * kBasis[0][i] + std::sin(angle) * kBasis[1][i]) / 3;
    tau[j] = 1;
  }
  LAPACKE_sorgqr(LAPACK_ROW_MAJOR, n, n, n, a.entries.data(), n, tau.data());
  for (int i = 0; i < n; ++i) a.at(i, n - 1) = i < n - 3 ? 0 : kBasis[2][i - (n - 3)] / 3;
  return a;
}

// The last column is one entry, which small dense columns spread over all rows. Its norm is still the matrix's.
Square spreading(int n) {
  Square a{n};
  std::mt19937 random(n);
  for (float& entry : a.entries) entry = std::normal_distribution<float>(0, 1.0F / static_cast<float>(n))(random);
  for (int i = 0; i < n; ++i) a.at(i, n - 1) = i == 0 ? 1 : 0;
  return a;
}

class QrPrecision : public OnEachDevice {
 protected:
  // The worst over a batch of `a`, with its first column scaled to each of these 1-norms.
  static double gate_use(Square a, const std::vector<float>& weights, const KnobValues& knobs = {}) {
    const bool strict = knobs.contains("kTolerance") && knobs.at("kTolerance") == 0;
    std::string batch;
    for (const float weight : weights) {
      float norm = 0;
      for (int i = 0; i < a.n; ++i) norm += std::abs(a.at(i, 0));
      for (int i = 0; i < a.n; ++i) a.at(i, 0) *= weight / norm;
      batch += bytes_of(a.entries);
    }
    JudgeFixture fixture(GetParam(), "qr", {.accuracy = strict ? "strict" : "board", .limits = {.run = Seconds(300)}});
    const auto strips = std::ranges::find(fixture.problem().champions, "strips.cu", &ShippedKernel::file);
    const Shape shape{{std::ssize(weights), a.n}};
    return fixture.evaluator()
        .apply({strips->candidate.source, knobs, strips->candidate.headers}, shape, {batch})
        .value()
        .check.gate_use();
  }
};
RUN_ON_EACH_DEVICE(QrPrecision);

TEST_P(QrPrecision, ColumnHandedThroughEveryReflectorStaysWithinTheBound) {
  const std::vector<float> weights{1, 54, 76, 108, 152, 216, 304, 432, 608, 864};
  EXPECT_LT(gate_use(companion(256), weights), 0.8);
  EXPECT_LT(gate_use(companion(256), weights, {{"kWarps", 4}, {"kMostSlots", 2}}), 0.8) << "in a cluster";
}

TEST_P(QrPrecision, ColumnThatEveryPanelMeetsStaysWithinTheBound) {
  EXPECT_LT(gate_use(cancelling(1024), {27, 103}), 0.8);
}

// The tier's bound is wide for such a column, since LAPACK's error is. The kernel does far better.
TEST_P(QrPrecision, StrictTierHoldsForAColumnHandedThroughEveryReflector) {
  EXPECT_LT(gate_use(companion(33), {1}, {{"kTolerance", 0}}), 0.25);
  EXPECT_LT(gate_use(companion(270), {1}, {{"kTolerance", 0}, {"kWarps", 4}, {"kMostSlots", 2}}), 0.25)
      << "in a cluster";
}

// Tensor cores cut each update short, and its weights are so small that their low halves could underflow.
TEST_P(QrPrecision, StrictTierHoldsForAColumnThatEveryPanelShrinks) {
  EXPECT_LT(gate_use(spreading(270), {1}, {{"kTolerance", 0}, {"kWarps", 4}, {"kMostSlots", 2}}), 0.4);
  if (emulated()) return;
  EXPECT_LT(gate_use(spreading(4096), {1}, {{"kTolerance", 0}}), 0.4);
}

}  // namespace
}  // namespace hone::test
