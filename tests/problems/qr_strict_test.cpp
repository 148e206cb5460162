// The shipped QR kernels on a user's own data: LAPACK's accuracy in the strict tier, and no hidden NaN in any.
#include <gmock/gmock.h>

#include <map>
#include <optional>
#include <tuple>

#include "tests/fixture/judge.h"
#include "tests/problems/qr_reference.h"

namespace hone::test {
namespace {

std::map<std::string, EntryFormula> kinds_of_matrix(int n) {
  const auto size = static_cast<float>(n);
  const auto fade = [=](int i, float decades) { return std::pow(10.0F, -decades * static_cast<float>(i) / size); };
  return {{"normal", [](int, int, float noise) { return noise; }},
          {"constant", [](int, int, float) { return 0.7F; }},
          {"nearly constant", [](int, int, float noise) { return 3.3F + 1e-3F * noise; }},
          {"graded rows", [=](int row, int, float noise) { return noise * fade(row, 4); }},
          {"small second half", [=](int, int column, float noise) { return column < n / 2 ? noise : 1e-6F * noise; }},
          {"tiny beside huge", [](int, int column, float noise) { return noise * (column % 2 == 0 ? 1e-36F : 1e36F); }},
          {"zero columns", [](int, int column, float noise) { return column % 3 == 0 ? 0 : noise; }},
          {"near the identity",
           [](int row, int column, float noise) { return (row == column ? 1.0F : 0.0F) + 2e-4F * noise; }},
          {"companion", companion_entry(n)}};
}

class QrStrict : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (!IsSkipped()) fixture_.emplace(GetParam(), "qr", Settings{.accuracy = "strict"});
  }

  Candidate shipped(const std::string& file, const KnobValues& knobs = {}) {
    std::vector<ShippedKernel> kernels = fixture_->problem().starts;
    std::ranges::copy(fixture_->problem().champions, std::back_inserter(kernels));
    Candidate found = std::ranges::find(kernels, file, &ShippedKernel::file)->candidate;
    found.knobs = knobs;
    return found;
  }

  // The factors of each matrix, and the checker's gate use for the batch.
  std::pair<std::vector<Factors>, double> factor(const Candidate& kernel, const std::vector<Floats>& batch, int n) {
    std::string bytes;
    for (const Floats& a : batch) bytes += bytes_of(a);
    const Applied result = fixture_->evaluator().apply(kernel, {{std::ssize(batch), n}}, {bytes}).value();
    const size_t row = sizeof(float) * n;
    std::vector<Factors> factors;
    for (size_t i = 0; i < batch.size(); ++i) {
      factors.push_back({floats_of(result.outputs[0].substr(i * n * row, n * row)),
                         floats_of(result.outputs[1].substr(i * row, row))});
    }
    return {factors, result.check.gate_use()};
  }

  void expect_lapacks_accuracy(const Candidate& kernel, int n) {
    std::vector<std::string> names;
    std::vector<Floats> batch;
    for (const auto& [name, formula] : kinds_of_matrix(n)) {
      names.push_back(name);
      batch.push_back(make_matrix(n, n, formula));
    }
    const auto [factors, gate_use] = factor(kernel, batch, n);
    double expected_use = 0;
    for (size_t i = 0; i < batch.size(); ++i) {
      const StrictErrors ours = strict_errors(batch[i], factors[i]);
      const StrictErrors lapacks = strict_errors(batch[i], lapack_factors(batch[i], n));
      EXPECT_LT(ours.factor.eps, std::max(8.0, 4 * lapacks.factor.eps)) << names[i] << ", n = " << n;
      EXPECT_LT(ours.orthogonality.eps, std::max(8.0, 4 * lapacks.orthogonality.eps)) << names[i] << ", n = " << n;
      expected_use = std::max(expected_use, ours.gate_use());
    }
    EXPECT_NEAR(gate_use, expected_use, 1e-4);
    EXPECT_LT(gate_use, 0.65) << "n = " << n;
  }

  std::optional<JudgeFixture> fixture_;
};
RUN_ON_EACH_DEVICE(QrStrict);

TEST_P(QrStrict, EveryKernelIsAsAccurateAsLapack) {
  expect_lapacks_accuracy(shipped("warp.cu"), 32);
  expect_lapacks_accuracy(shipped("many.cu"), 32);
  expect_lapacks_accuracy(shipped("simple.cu"), 20);
  expect_lapacks_accuracy(shipped("blocked.cu"), 72);
  expect_lapacks_accuracy(shipped("strips.cu", {{"kTolerance", 0}}), 72);
}

TEST_P(QrStrict, GeneralKernelHasRoomOnCompanionMatrices) {
  constexpr int kSize = 33;
  std::vector<Floats> batch(emulated() ? 20 : 5000);
  int seed = 0;
  for (Floats& a : batch) a = make_matrix(kSize, seed++, companion_entry(kSize));
  EXPECT_LT(factor(shipped("blocked.cu"), batch, kSize).second, 0.55);
}

TEST_P(QrStrict, SubnormalColumnsLoseNoMoreThanTheirRounding) {
  const Floats a =
      make_matrix(72, 1, [](int, int column, float noise) { return column % 2 == 0 ? noise : 1e-42F * noise; });
  EXPECT_LT(factor(shipped("blocked.cu"), {a}, 72).second, 0.65);
  EXPECT_LT(factor(shipped("strips.cu", {{"kTolerance", 0}}), {a}, 72).second, 0.65);
}

// With the board's knobs, strips.cu takes 11 bits for columns of 1e-3, and drops those of 1e-9.
TEST_P(QrStrict, KernelThatTradesAccuracyFails) {
  for (const float size : {1e-3F, 1e-9F}) {
    const Floats a =
        make_matrix(72, 1, [=](int, int column, float noise) { return column < 32 ? noise : size * noise; });
    EXPECT_GT(factor(shipped("strips.cu"), {a}, 72).second, 50) << size;
  }
}

// These two kernels have a quick way for well-conditioned matrices, and redo the others.
TEST_P(QrStrict, BoardKernelsRedoOnlyTheMatricesThatFailTheirGuards) {
  fixture_.emplace(GetParam(), "qr", Settings{.accuracy = "board", .limits = {.run = Seconds(120)}});
  for (const auto& [file, n] : std::map<std::string, int>{{"cluster.cu", 176}, {"resident.cu", 256}}) {
    const Floats clean = normal_matrix(n, 1);
    const auto [found, gate_use] =
        factor(shipped(file), {make_matrix(n, 1, kinds_of_matrix(n).at("nearly constant")), clean}, n);
    EXPECT_LT(gate_use, 0.5) << file;

    Floats spoilt = clean;
    spoilt[n * n / 2] = NAN;
    const std::vector<Factors> beside_nan = factor(shipped(file), {spoilt, clean}, n).first;
    EXPECT_FALSE(std::isfinite(beside_nan[0].h[0])) << file;
    EXPECT_TRUE(beside_nan[1].h == found[1].h && beside_nan[1].tau == found[1].tau) << file;
  }
}

TEST_P(QrStrict, StripOfZerosIsNotSkippedIfItHasANan) {
  constexpr int kSize = 512;
  fixture_.emplace(GetParam(), "qr", Settings{.accuracy = "strict", .limits = {.run = Seconds(120)}});
  std::vector<Floats> batch(2, Floats(size_t{kSize} * kSize));
  const std::array columns{0, 100};
  for (int i = 0; i < 2; ++i) batch[i][kSize * (kSize - 1) + columns.at(i)] = NAN;
  const std::vector<Factors> found = factor(shipped("sweep.cu"), batch, kSize).first;
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(std::isnan(found[i].h[size_t{kSize + 1} * columns.at(i)])) << i;
}

TEST_P(QrStrict, ValueThatIsNotFiniteShowsInItsOwnRAlone) {
  const std::vector<std::tuple<std::string, KnobValues, int>> kernels{
      {"warp.cu", {}, 32},   {"many.cu", {}, 32},   {"registers.cu", {}, 32},
      {"simple.cu", {}, 1},  {"simple.cu", {}, 6},  {"blocked.cu", {}, 72},
      {"blocked.cu", {}, 1}, {"strips.cu", {}, 72}, {"strips.cu", {{"kTolerance", 0}}, 72}};
  for (const auto& [file, knobs, n] : kernels) {
    const Floats clean = normal_matrix(n, 1);
    std::vector<Floats> batch{clean};
    for (const int place : {0, n - 1, n * n / 2 + n / 2, n * (n - 1), n * n - 1}) {
      batch.emplace_back(clean)[place] = NAN;
      batch.emplace_back(clean.size())[place] = NAN;  // among zeros
      batch.emplace_back(place % 2 == 0 ? clean : Floats(clean.size()))[place] = place < n ? INFINITY : -INFINITY;
    }
    batch.push_back(clean);

    const std::vector<Factors> found = factor(shipped(file, knobs), batch, n).first;
    const Factors alone = factor(shipped(file, knobs), {clean}, n).first[0];
    for (const Factors& beside : {found.front(), found.back()}) {
      EXPECT_TRUE(beside.h == alone.h && beside.tau == alone.tau) << file;
    }
    for (size_t i = 1; i + 1 < found.size(); ++i) {
      bool shows = false;
      for (int j = 0; j < n * n; ++j) shows = shows || (j / n <= j % n && !std::isfinite(found[i].h[j]));
      EXPECT_TRUE(shows) << file << ", n = " << n << ", matrix " << i;
    }
  }
}

}  // namespace
}  // namespace hone::test
