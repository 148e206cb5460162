// QR's checker, held against LAPACK.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <lapacke.h>

#include <bit>
#include <cmath>

#include "tests/fixture/judge.h"
#include "tests/problems/qr_reference.h"

namespace hone::test {
namespace {

using testing::FloatNear;
using testing::Pointwise;

// For a batch of k matrices, this candidate answers with the first of `answers` for all but the last, which gets the
// k-th. So one compile serves them all.
Candidate answering(const std::vector<Factors>& answers) {
  std::string words;
  for (const Factors& answer : answers) {
    for (const float value : answer.h) words += fmt::format("{}u,", std::bit_cast<uint32_t>(value));
    for (const float value : answer.tau) words += fmt::format("{}u,", std::bit_cast<uint32_t>(value));
  }
  return {fmt::format(R"(#include <hone/plan.cuh>
__device__ const uint32_t kWords[] = {{{}}};
__global__ void answer(uint32_t* h, uint32_t* tau, int n) {{
  const uint32_t* words = kWords + (blockIdx.x + 1 == gridDim.x ? blockIdx.x * n * (n + 1) : 0);
  for (int i = 0; i < n * n; ++i) h[blockIdx.x * n * n + i] = words[i];
  for (int i = 0; i < n; ++i) tau[blockIdx.x * n + i] = words[n * n + i];
}}
HONE_PLAN(Plan& plan, const Qr& io) {{
  plan.launch(kernel("answer"), {{.grid = io.batch, .block = 1}}, io.h.as<uint32_t>(), io.tau.as<uint32_t>(), io.n);
}})",
                      words)};
}

// The larger of the board's two residuals as a share of its bound, with Q from LAPACK.
double lapack_gate_use(const Floats& a, const Factors& factors) {
  const size_t n = factors.tau.size();
  const auto order = static_cast<int>(n);
  std::vector<double> q(factors.h.begin(), factors.h.end());
  const std::vector<double> tau(factors.tau.begin(), factors.tau.end());
  LAPACKE_dorgqr(LAPACK_ROW_MAJOR, order, order, order, q.data(), order, tau.data());
  std::vector<double> factor(n * n);
  std::vector<double> gram(n * n);
  for (size_t i = 0; i < n * n; ++i) {
    factor[i] = i / n <= i % n ? -factors.h[i] : 0;
    gram[i] = i / n == i % n ? -1 : 0;
    for (size_t k = 0; k < n; ++k) {
      factor[i] += q[k * n + i / n] * a[k * n + i % n];
      gram[i] += q[k * n + i / n] * q[k * n + i % n];
    }
  }
  const auto norm = [&](const std::vector<double>& m) {
    return LAPACKE_dlange(LAPACK_ROW_MAJOR, '1', order, order, m.data(), order);
  };
  const double unit = std::ldexp(order, -23);
  return std::max(norm(factor) / (20 * unit * norm({a.begin(), a.end()})), norm(gram) / (100 * unit));
}

class Qr : public OnEachDevice {
 protected:
  static constexpr int kSize = 70;  // more than one of the checker's blocks

  // With answers[index] for the last matrix of a batch, and answers[0] for those before it.
  CaseResult check(JudgeFixture& fixture, const std::vector<Factors>& answers, int index) {
    std::string batch;
    for (int i = 0; i <= index; ++i) batch += bytes_of(a_);
    return fixture.evaluator().apply(fixture.whole(answering(answers)), {{index + 1, kSize}}, {batch}).value().check;
  }

  double gate_use(JudgeFixture& fixture, const std::vector<Factors>& answers, int index) {
    return check(fixture, answers, index).gate_use();
  }

  Floats a_ = normal_matrix(kSize, kSize);
  Factors right_ = lapack_factors(a_, kSize);
};
RUN_ON_EACH_DEVICE(Qr);

TEST_P(Qr, StartingKernelsReproduceTheTextbookExample) {
  JudgeFixture fixture(GetParam(), "qr");
  for (const ShippedKernel& kernel : fixture.problem().starts) {
    const Applied result = fixture.evaluator()
                               .apply(kernel.candidate, {{1, 3}}, {bytes_of({12, -51, 4, 6, 167, -68, -4, 24, -41})})
                               .value();
    const Floats h = floats_of(result.outputs[0]);
    EXPECT_THAT((Floats{h[0], h[1], h[2], h[4], h[5], h[8]}),
                Pointwise(FloatNear(1e-3F), Floats{-14, -21, 14, -175, 70, -35}));
    EXPECT_THAT(floats_of(result.outputs[1]), Pointwise(FloatNear(1e-4F), Floats{1.8571F, 1.9938F, 0}));
    EXPECT_LT(result.check.gate_use(), 0.1);
  }
}

TEST_P(Qr, CheckerAgreesWithLapackOnBothSidesOfEachBound) {
  JudgeFixture fixture(GetParam(), "qr");
  std::vector<Factors> answers(6, right_);
  answers[1].h[5] += 0.005F;  // in R
  answers[2].h[5] += 0.02F;
  answers[3].tau[0] *= 1.00002F;
  answers[4].tau[kSize - 2] *= 1.01F;
  answers[5].h[size_t{kSize} * (kSize - 1)] += 0.01F;  // in a reflector
  std::vector<bool> passed;
  for (int i = 0; i < std::ssize(answers); ++i) {
    const double expected = std::max(lapack_gate_use(a_, answers[i]), lapack_gate_use(a_, right_));
    EXPECT_NEAR(gate_use(fixture, answers, i), expected, 1e-4 * expected);
    passed.push_back(expected <= 1);
  }
  EXPECT_THAT(passed, testing::ElementsAre(true, true, false, true, false, false));
}

TEST_P(Qr, ZerosNanTheInputAndAHugeRAllFail) {
  std::vector<Factors> answers{right_, {Floats(a_.size()), Floats(kSize)}, {a_, Floats(kSize)}, right_, right_};
  answers[3].tau.back() = 0;
  answers[3].h[a_.size() - 2] = NAN;                         // where it hardly takes part in Q
  for (int j = 0; j < kSize; ++j) answers[4].h[j] *= 1e20F;  // its columns move far
  for (const char* tier : {"board", "strict"}) {
    JudgeFixture fixture(GetParam(), "qr", {.accuracy = tier});
    EXPECT_GT(gate_use(fixture, answers, 1), 1) << tier;
    EXPECT_GT(gate_use(fixture, answers, 2), 1) << tier;
    EXPECT_GT(gate_use(fixture, answers, 4), 1) << tier;
    EXPECT_EQ(gate_use(fixture, answers, 3), INFINITY) << tier;
  }
}

TEST_P(Qr, OnlyTheStrictTierDemandsLapacksSigns) {
  std::vector<Factors> answers(2, right_);
  answers[1].tau.back() = 2;  // as true a QR, with the other sign in R's corner
  answers[1].h.back() *= -1;
  JudgeFixture board(GetParam(), "qr"), strict(GetParam(), "qr", {.accuracy = "strict"});
  EXPECT_LT(gate_use(board, answers, 1), 1);
  for (const Residual& residual : check(strict, answers, 1).residuals)
    EXPECT_EQ(residual.share > 1, residual.name == "signs") << residual.name;
}

TEST_P(Qr, WrongAnswerNamesItsFirstWrongColumn) {
  std::vector<Factors> answers(3, right_);
  for (const int column : {41, 66}) answers[2].h[column] += 1;
  for (const char* tier : {"board", "strict"}) {
    JudgeFixture fixture(GetParam(), "qr", {.accuracy = tier});
    EXPECT_EQ(check(fixture, answers, 2).residuals.at(0).detail,
              "first in column 41 of matrix 2, and in 2 columns in all");
  }
}

TEST_P(Qr, StrictTierHoldsEachColumnToItsOwnNorm) {
  constexpr int kSmall = 40;  // a column that is 1e-20 of the others
  a_ = make_matrix(kSize, 1, [](int, int column, float noise) { return column == kSmall ? 1e-20F * noise : noise; });
  std::vector<Factors> answers(7, lapack_factors(a_, kSize));
  const float eps_of_column = 0x1p-23F * std::sqrt(float{kSize});
  answers[1].h[5] += 6 * eps_of_column;
  answers[2].h[5] += 16 * eps_of_column;
  answers[3].h[kSmall] += 6e-20F * eps_of_column;
  answers[4].h[kSmall] += 16e-20F * eps_of_column;
  answers[5].tau[kSize - 2] += 16 * 0x1p-23F;
  answers[6].h[size_t{kSize} * (kSize - 1)] += 32 * 0x1p-23F;  // in a reflector

  JudgeFixture strict(GetParam(), "qr", {.accuracy = "strict"});
  std::vector<bool> passed;
  for (int i = 0; i < std::ssize(answers); ++i) {
    const double expected =
        std::max(strict_errors(a_, answers[i]).gate_use(), strict_errors(a_, answers[0]).gate_use());
    EXPECT_NEAR(gate_use(strict, answers, i), expected, 1e-4 * expected);
    EXPECT_LT(lapack_gate_use(a_, answers[i]), 0.1) << "the board tier allows all of these";
    passed.push_back(expected <= 1);
  }
  EXPECT_THAT(passed, testing::ElementsAre(true, true, false, true, false, false, false));
}

// The test above ties strict_errors() to the checker, and qr_export_test.py does this with PyTorch up to n = 4096.
TEST(QrStrictBound, LapackMeetsItWithRoomAndUsesAQuarterOfIt) {
  for (const int n : {4, 16, 64, 128}) {
    double factor = 0;
    double orthogonality = 0;
    for (int seed = 0; seed < 128 / n; ++seed) {
      const Floats a = normal_matrix(n, seed);
      const StrictErrors errors = strict_errors(a, lapack_factors(a, n));
      factor = std::max(factor, errors.factor.gate_use);
      orthogonality = std::max(orthogonality, errors.orthogonality.gate_use);
    }
    EXPECT_THAT((std::vector{factor, orthogonality}),
                testing::Each(testing::AllOf(testing::Gt(0.22), testing::Lt(0.75))))
        << "n = " << n;
  }
}

TEST(QrStrictBound, GrowsWithLapacksErrorOnCompanionMatrices) {
  for (const int n : {16, 128}) {
    const Floats a = make_matrix(n, n, companion_entry(n));
    EXPECT_THAT(strict_errors(a, lapack_factors(a, n)).gate_use(), testing::AllOf(testing::Gt(0.22), testing::Lt(0.75)))
        << "n = " << n;
  }
}

}  // namespace
}  // namespace hone::test
