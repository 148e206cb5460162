#include <fmt/format.h>
#include <gmock/gmock.h>
#include <lapacke.h>

#include <cmath>
#include <cstring>
#include <random>

#include "tests/fixture/court.h"

namespace hone::test {
namespace {

using testing::FloatNear;
using testing::Pointwise;
using Floats = std::vector<float>;

std::string bytes_of(const Floats& values) { return {reinterpret_cast<const char*>(values.data()), 4 * values.size()}; }

Floats floats_of(const std::string& bytes) {
  Floats values(bytes.size() / 4);
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

struct Factors {
  Floats h, tau;
};

// A candidate that answers with these factors, whatever it is given.
Candidate answering(const Factors& factors) {
  const auto words = [](const Floats& values) {
    std::string list;
    for (const float value : values) list += fmt::format("{}u,", std::bit_cast<uint32_t>(value));
    return list;
  };
  return {fmt::format(R"(#include <hone/plan.cuh>
__device__ const uint32_t kH[] = {{{}}}, kTau[] = {{{}}};
__global__ void answer(uint32_t* h, uint32_t* tau, int n) {{
  for (int i = 0; i < n * n; ++i) h[i] = kH[i];
  for (int i = 0; i < n; ++i) tau[i] = kTau[i];
}}
HONE_PLAN(Plan& plan, const Qr& io) {{
  plan.launch(kernel("answer"), {{.grid = 1, .block = 1}}, io.h.as<uint32_t>(), io.tau.as<uint32_t>(), io.n);
}})",
                      words(factors.h), words(factors.tau))};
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

  Qr() {
    std::mt19937 random(kSize);
    for (float& value : a_) value = std::normal_distribution<float>()(random);
    right_.h = a_;
    LAPACKE_sgeqrf(LAPACK_ROW_MAJOR, kSize, kSize, right_.h.data(), kSize, right_.tau.data());
  }

  double gate_use(Court& court, const Factors& factors) {
    return court.evaluator().apply(answering(factors), {{1, kSize}}, {bytes_of(a_)}).value().check.gate_use();
  }

  Floats a_ = Floats(size_t{kSize} * kSize);
  Factors right_{{}, Floats(kSize)};
};
RUN_ON_EACH_DEVICE(Qr);

TEST_P(Qr, StartingKernelsReproduceTheTextbookExample) {
  Court court(GetParam(), "qr");
  for (const ShippedKernel& kernel : court.problem().starts) {
    const Applied result =
        court.evaluator().apply(kernel.candidate, {{1, 3}}, {bytes_of({12, -51, 4, 6, 167, -68, -4, 24, -41})}).value();
    const Floats h = floats_of(result.outputs[0]);
    EXPECT_THAT((Floats{h[0], h[1], h[2], h[4], h[5], h[8]}),
                Pointwise(FloatNear(1e-3F), Floats{-14, -21, 14, -175, 70, -35}));
    EXPECT_THAT(floats_of(result.outputs[1]), Pointwise(FloatNear(1e-4F), Floats{1.8571F, 1.9938F, 0}));
    EXPECT_LT(result.check.gate_use(), 0.1);
  }
}

TEST_P(Qr, CheckerAgreesWithLapackOnBothSidesOfEachBound) {
  Court court(GetParam(), "qr");
  std::vector<Factors> answers(6, right_);
  answers[1].h[5] += 0.005F;  // in R
  answers[2].h[5] += 0.02F;
  answers[3].tau[0] *= 1.00002F;
  answers[4].tau[kSize - 2] *= 1.01F;
  answers[5].h[size_t{kSize} * (kSize - 1)] += 0.01F;  // in a reflector
  std::vector<bool> passed;
  for (const Factors& answer : answers) {
    const double expected = lapack_gate_use(a_, answer);
    EXPECT_NEAR(gate_use(court, answer), expected, 1e-4 * expected);
    passed.push_back(expected <= 1);
  }
  EXPECT_THAT(passed, testing::ElementsAre(true, true, false, true, false, false));
}

TEST_P(Qr, ZerosNanAndTheInputAllFail) {
  Court court(GetParam(), "qr");
  EXPECT_GT(gate_use(court, {Floats(a_.size()), Floats(kSize)}), 1);
  EXPECT_GT(gate_use(court, {a_, Floats(kSize)}), 1);
  right_.tau.back() = 0;
  right_.h[a_.size() - 2] = NAN;  // where it hardly takes part in Q
  EXPECT_THAT([&] { gate_use(court, right_); }, testing::ThrowsMessage<Fault>(testing::HasSubstr("NaN")));
}

TEST_P(Qr, StrictTierRefusesWhatOnlyTheBoardAllows) {
  right_.h[5] += 0.005F;
  Court strict(GetParam(), "qr", {.accuracy = "strict"});
  EXPECT_NEAR(gate_use(strict, right_), 20 * lapack_gate_use(a_, right_), 0.01);
}

}  // namespace
}  // namespace hone::test
