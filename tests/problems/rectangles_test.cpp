// The checkers of qr_explicit, qr_r and lstsq, held against LAPACK's answers and against the usual shortcuts.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <bit>

#include "tests/fixture/judge.h"
#include "tests/problems/qr_reference.h"

namespace hone::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// A matrix, stored by columns as LAPACK and the problems' outputs have it.
struct Columns {
  int m, n;
  Floats values = Floats(static_cast<size_t>(m) * n);

  float& operator()(int row, int column) { return values[static_cast<size_t>(column) * m + row]; }

  [[nodiscard]] Columns transposed() const {
    Columns turned{n, m};
    for (int i = 0; i < m * n; ++i) turned(i / m, i % m) = values[i];
    return turned;
  }
};

Columns columns_of(int m, int n, const EntryFormula& entry) {
  const int side = std::max(m, n);
  const Floats square = make_matrix(side, m + n, entry);
  Columns a{m, n};
  for (int i = 0; i < m * n; ++i) a(i / n, i % n) = square[i / n * side + i % n];
  return a;
}

Columns normal_columns(int m, int n) {
  return columns_of(m, n, [](int, int, float noise) { return noise; });
}

Columns nearly_collinear_columns(int m, int n) {
  return columns_of(m, n, [](int, int, float noise) { return 1 + 0.01F * noise; });
}

// X'Y in FP32.
Columns inner_products(Columns x, Columns y) {
  Columns products{x.n, y.n};
  for (int i = 0; i < x.n * y.n * x.m; ++i) {
    const int row = i / x.m % x.n, column = i / x.m / x.n;
    products(row, column) += x(i % x.m, row) * y(i % x.m, column);
  }
  return products;
}

struct ExplicitFactors {
  Columns q, r;

  explicit ExplicitFactors(Columns a) : q{a.m, std::min(a.m, a.n)}, r{q.n, a.n} {
    Floats tau(q.n);
    LAPACKE_sgeqrf(LAPACK_COL_MAJOR, a.m, a.n, a.values.data(), a.m, tau.data());
    for (int i = 0; i < r.m * r.n; ++i) r.values[i] = i % r.m <= i / r.m ? a(i % r.m, i / r.m) : 0;
    std::copy_n(a.values.begin(), q.values.size(), q.values.begin());
    LAPACKE_sorgqr(LAPACK_COL_MAJOR, q.m, q.n, q.n, q.values.data(), q.m, tau.data());
  }

  // The result is as true a QR as before.
  [[nodiscard]] ExplicitFactors with_other_sign(int j) const {
    ExplicitFactors other = *this;
    for (int i = 0; i < q.m; ++i) other.q(i, j) *= -1;
    for (int i = 0; i < r.n; ++i) other.r(j, i) *= -1;
    return other;
  }
};

class Rectangles : public OnEachDevice {
 protected:
  // The names of the residuals that these outputs exceed.
  static std::vector<std::string> objections(JudgeFixture& fixture, const Shape& shape,
                                             const std::vector<Columns>& inputs, const std::vector<Floats>& outputs) {
    std::string words, launches;
    for (size_t i = 0, first = 0; i < outputs.size(); first += outputs[i++].size()) {
      for (const float value : outputs[i]) words += fmt::format("{}u,", std::bit_cast<uint32_t>(value));
      launches += fmt::format(R"(plan.launch(kernel("answer"), {{.grid = {}}}, io.{}.as<uint32_t>(), {});)",
                              outputs[i].size(), fixture.problem().contract.outputs[i].name, first);
    }
    const Candidate answer{fmt::format(R"(#include <hone/plan.cuh>
__device__ const uint32_t kWords[] = {{{}}};
__global__ void answer(uint32_t* output, int first) {{ output[blockIdx.x] = kWords[first + blockIdx.x]; }}
HONE_PLAN(Plan& plan, const {}& io) {{ {} }})",
                                       words, fixture.problem().io, launches)};
    std::vector<std::string> bytes, names;
    bytes.reserve(inputs.size());
    for (const Columns& input : inputs) bytes.push_back(bytes_of(input.transposed().values));
    const Applied applied = fixture.evaluator().apply(fixture.whole(answer), shape, bytes).value();
    for (const Residual& residual : applied.check.residuals) {
      if (residual.share > 1) names.push_back(residual.name);
    }
    return names;
  }
};
RUN_ON_EACH_DEVICE(Rectangles);

TEST_P(Rectangles, ExplicitQMustHaveLapacksSignsAndAccuracy) {
  JudgeFixture fixture(GetParam(), "qr_explicit");
  const auto judged = [&](const Columns& a, const ExplicitFactors& factors) {
    return objections(fixture, {{1, a.m, a.n}}, {a}, {factors.q.values, factors.r.values});
  };
  const Columns wide = normal_columns(35, 41);
  const ExplicitFactors right(wide);
  EXPECT_THAT(judged(wide, right), IsEmpty());
  for (const int j : {33, 34}) EXPECT_THAT(judged(wide, right.with_other_sign(j)), ElementsAre("signs")) << j;

  const Columns triangular =
      columns_of(6, 4, [](int row, int column, float noise) { return row > column ? 0 : noise; });
  EXPECT_THAT(judged(triangular, ExplicitFactors(triangular).with_other_sign(1)), ElementsAre("signs"));

  ExplicitFactors spoilt = right;
  spoilt.r(9, 2) = 1e-20F;
  spoilt.r(0, 40) += 40 * 0x1p-23F * std::sqrt(35.0F);
  EXPECT_THAT(judged(wide, spoilt), ElementsAre("factor", "triangle"));
}

TEST_P(Rectangles, RAloneMayNotComeFromAGramMatrixInFp32) {
  JudgeFixture fixture(GetParam(), "qr_r");
  const Columns a = nearly_collinear_columns(40, 6);
  const auto judged = [&](const Columns& r) { return objections(fixture, {{1, a.m, a.n}}, {a}, {r.values}); };
  ExplicitFactors right(a);
  EXPECT_THAT(judged(right.r), IsEmpty());
  EXPECT_THAT(judged(right.with_other_sign(4).r), ElementsAre("signs"));

  Columns r = inner_products(a, a);
  ASSERT_EQ(LAPACKE_spotrf(LAPACK_COL_MAJOR, 'U', r.n, r.values.data(), r.n), 0);
  for (int i = 0; i < r.n * r.n; ++i) {
    const int row = i % r.n;
    r.values[i] *= row > i / r.n ? 0 : std::copysign(1.0F, right.r(row, row));
  }
  EXPECT_THAT(judged(r), ElementsAre("backward"));
}

TEST_P(Rectangles, EveryColumnOfAVeryWideRIsChecked) {
  JudgeFixture fixture(GetParam(), "qr_r");
  const Columns a = normal_columns(2, 90), right = ExplicitFactors(a).r;
  EXPECT_THAT(objections(fixture, {{1, a.m, a.n}}, {a}, {right.values}), IsEmpty());
  for (const int column : {33, 34, 89}) {
    Columns r = right;
    r(1, column) += 1e-3F;
    EXPECT_THAT(objections(fixture, {{1, a.m, a.n}}, {a}, {r.values}), ElementsAre("gram", "backward")) << column;
  }
}

TEST_P(Rectangles, LeastSquaresMayNotComeFromTheNormalEquationsInFp32) {
  JudgeFixture fixture(GetParam(), "lstsq");
  const Columns a = nearly_collinear_columns(40, 6), b = inner_products(a.transposed(), normal_columns(6, 1));
  const auto judged = [&](const Floats& x) { return objections(fixture, {{1, a.m, a.n, 1}}, {a, b}, {x, {0}}); };
  Columns work = a, x = b;
  ASSERT_EQ(LAPACKE_sgels(LAPACK_COL_MAJOR, 'N', a.m, a.n, 1, work.values.data(), a.m, x.values.data(), a.m), 0);
  EXPECT_THAT(judged({x.values.begin(), x.values.begin() + a.n}), IsEmpty());

  work = inner_products(a, a), x = inner_products(a, b);
  ASSERT_EQ(LAPACKE_sposv(LAPACK_COL_MAJOR, 'U', a.n, 1, work.values.data(), a.n, x.values.data(), a.n), 0);
  EXPECT_THAT(judged(x.values), testing::Contains("fit"));
}

TEST_P(Rectangles, WideSystemMustGetItsShortestSolution) {
  JudgeFixture fixture(GetParam(), "lstsq");
  const Columns a{1, 2, {3, 4}}, b{1, 1, {25}};
  const auto judged = [&](const Floats& x) { return objections(fixture, {{1, 1, 2, 1}}, {a, b}, {x, {0}}); };
  EXPECT_THAT(judged({3, 4}), IsEmpty());
  EXPECT_THAT(judged({3.004F, 3.997F}), ElementsAre("length"));
  EXPECT_THAT(judged({3.003F, 4.004F}), ElementsAre("fit"));
}

}  // namespace
}  // namespace hone::test
