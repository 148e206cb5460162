// QR of tall matrices (m >= 2 n, n <= 1024) by way of the Gram matrix, with all arithmetic in FP64.
//
// The direct pass, for all matrices:
//   survey.cuh    counts the first columns that are triangular already, which LAPACK leaves alone
//   gram.cuh      G = A'A
//   factor.cuh    G = L L', W = inverse(L'), LAPACK's signs S, and R = S L' (with job.cuh, tiles.cuh and corner.cuh)
//   multiply.cuh  Q = A W S, as the last launch of all
//
// The size of W tells whether that Q would be orthogonal to FP32's accuracy. If not, the matrix is hard, and the same
// kernels take it through two more passes, whose launches end at once for all other matrices:
//   shifted   factors G with a slightly larger diagonal, which cannot fail, and forms a rough Q: X = (A + E) W
//   refining  is the direct pass on X, and R is the product of both passes' factors
//
// E is fixed noise of 0.58 eps times each column's norm, about what rounding to FP32 costs. Tall noise has full rank
// whatever it is added to, but for a vanishing chance. So X has a condition number of about sqrt(shift) / (0.17 eps) at
// worst, a few thousand, even if A is zero. There is thus no case for a lack of rank, and no third pass.
//
// Matrices of up to 2,048 entries take small.cuh instead. layout.cuh describes the scratch.
#pragma once

#include <hone/plan.cuh>

#include "tall/factor.cuh"
#include "tall/gram.cuh"
#include "tall/multiply.cuh"
#include "tall/small.cuh"
#include "tall/survey.cuh"

namespace tall {

constexpr int kMostShareRows = 1 << 14;  // bounds the length of a sum, and so its rounding

// The rows in a share, a multiple of `unit`, that let `jobs` blocks for each share end soonest. Starting and ending a
// block costs about as much as kBlockRows rows.
inline int rows_in_share(const Plan& plan, int64_t jobs, int m, int unit, int most_rows) {
  const int fewest = ceil_div(m, most_rows), processors = plan.device.multiprocessors;
  int best = 0;
  int64_t least_cost = INT64_MAX;
  for (int shares = fewest; shares < fewest + processors; ++shares) {
    const int rows = round_up(ceil_div(m, shares), unit);
    const int64_t cost = ceil_div(jobs * ceil_div(m, rows), int64_t{processors}) * (rows + kBlockRows);
    if (cost < least_cost) least_cost = cost, best = rows;
  }
  return best;
}

// How the work on the Gram matrices of a batch is cut up.
struct GramCut {
  int width, shared_bytes, teams;
  int patches = 0, share_rows, shares;

  GramCut(const Plan& plan, int batch, int m, int n) {
    n <= 32 ? use<Triangle<32>>() : n <= 64 ? use<Triangle<64>>() : n <= kPanel ? use<Ring>() : use<Rectangle>();
    for (int panel = 0; panel * kPanel < n; ++panel) patches += 1 + strips_right_of(panel, n);
    share_rows = rows_in_share(plan, int64_t{batch} * patches, m, 64, kMostShareRows);
    shares = ceil_div(m, share_rows);
  }

  template <typename Pattern>
  void use() {
    width = min(Pattern::kWidth, kPanel), teams = GramShared<Pattern>::kTeams;
    shared_bytes = sizeof(GramShared<Pattern>);
  }
};

// The scratch and the launches for a part of the batch.
class Part {
 public:
  static int64_t scratch_bytes(const Plan& plan, int batch, int m, int n) {
    const int64_t side = tiles_across(n) * kSide;
    const int64_t doubles = GramCut(plan, batch, m, n).shares * side * side + tables_size(tiles_across(n)) + side;
    return batch * (doubles * sizeof(double) + int64_t{m} * n * sizeof(float) + sizeof(Record));
  }

  Part(Plan& plan, int most, int m, int n)
      : plan_(plan),
        m_(m),
        n_(n),
        tiles_(tiles_across(n)),
        side_(tiles_ * kSide),
        cut_(plan, most, m, n),
        gram_(plan.scratch<double>(int64_t{most} * cut_.shares * side_ * side_)),
        tables_(plan.scratch<double>(most * tables_size(tiles_))),
        noise_(plan.scratch<double>(int64_t{most} * side_)),
        rough_(plan.scratch<float>(int64_t{most} * m * n)),
        records_(plan.scratch<Record>(most)),
        queue_(plan.scratch<Queue>(1)) {}

  void find_r(Buffer<const float> a, Buffer<float> rt, int batch) {
    const int shares = min(32, ceil_div(plan_.device.multiprocessors, batch));
    plan_.launch(kernel("tall::survey"), {.grid = {batch, shares}, .block = kSurveyThreads}, a, records_, queue_, m_,
                 n_);
    sum_gram(a, batch, kDirect);
    factor(a, a, rt, batch, kDirect);
    factor(a, a, rt, batch, kShifted);
    multiply(a, rough_, batch, true);
    sum_gram(rough_, batch, kRefining);
    factor(a, rough_, rt, batch, kRefining);
  }

  void form_q(Buffer<const float> a, Buffer<float> qt, int batch) { multiply(a, qt, batch, false); }

 private:
  void sum_gram(Buffer<const float> x, int batch, Pass pass) {
    plan_.launch(kernel("tall::sum_gram", cut_.width, n_ % 4 == 0),
                 {.grid = {cut_.patches, cut_.shares, batch},
                  .block = 32 * kGramWarps,
                  .shared = cut_.shared_bytes,
                  .dependent = true},
                 x, gram_, records_, m_, n_, cut_.share_rows, pass);
    if (cut_.shares <= kMostShares) return;
    const int ways = cut_.shares > 2 * kAddedAtOnce ? kAddingWarps : 1;
    plan_.launch(kernel("tall::add_shares"),
                 {.grid = {tiles_, side_ * ways / kAddingWarps, batch}, .block = 32 * kAddingWarps, .dependent = true},
                 gram_, records_, cut_.shares, ways, pass);
  }

  void factor(Buffer<const float> a, Buffer<const float> x, Buffer<float> rt, int batch, Pass pass) {
    const int roundings = cut_.share_rows / cut_.teams + cut_.teams + cut_.shares + n_;  // on the way to an entry
    const double rounding = roundings * 0x1p-53;
    const int shares = cut_.shares <= kMostShares ? cut_.shares : 1;
    const int blocks = min(batch * tasks_in_matrix(tiles_, pass), kFactorBlocks * plan_.device.multiprocessors);
    plan_.launch(kernel("tall::factor_gram", kFactorBlocks),
                 {.grid = blocks, .block = 32 * kStack, .shared = sizeof(StackShared), .dependent = true}, a, x, gram_,
                 tables_, noise_, rt, records_, queue_, batch, m_, n_, shares, rounding, pass);
  }

  void multiply(Buffer<const float> a, Buffer<float> out, int batch, bool rough) {
    const int64_t idle = plan_.device.multiprocessors / (int64_t{batch} * ceil_div(m_, kBlockRows));
    const int groups = max(1, min(static_cast<int>(idle), ceil_div(tiles_, kSpan)));
    const int share_rows = rows_in_share(plan_, batch * groups, m_, kBlockRows, m_);
    plan_.launch(kernel("tall::multiply", rough),
                 {.grid = {groups, ceil_div(m_, share_rows), batch},
                  .block = 32 * kMultiplyWarps,
                  .shared = sizeof(MultiplyShared),
                  .dependent = true},
                 a, rough_, tables_, noise_, out, records_, m_, n_, share_rows);
  }

  Plan& plan_;
  const int m_, n_, tiles_, side_;
  const GramCut cut_;
  const Buffer<double> gram_, tables_, noise_;
  const Buffer<float> rough_;
  const Buffer<Record> records_;
  const Buffer<Queue> queue_;
};

// `qt` and `rt` get the transposes of Q and R. Without kWithQ, `qt` is not used. Returns false, having planned nothing,
// for a shape that it does not serve, and on cards other than Hopper.
template <bool kWithQ>
bool plan_qr(Plan& plan, Buffer<const float> a, Buffer<float> qt, Buffer<float> rt, int batch, int m, int n) {
  constexpr int kMostInGrid = 65535;
  if (n < 1 || n > kMostTiles * kSide || m < 2 * n || m > kMostInGrid / 2 * kMostShareRows) return false;
  if (plan.device.capability != 90) return false;
  const int64_t size = int64_t{m} * n;
  if (size <= kMostSmallEntries) {
    plan.launch(kernel("tall::factor_small", kWithQ),
                {.grid = ceil_div(batch, kSmallWarps),
                 .block = 32 * kSmallWarps,
                 .shared = kSmallWarps * size * sizeof(double)},
                a, kWithQ ? qt : rt, rt, batch, m, n);
    return true;
  }

  const int64_t allowed_bytes = 3 * batch * size * sizeof(float) + (63 << 20);
  int parts = ceil_div(batch, kMostInGrid);
  while (parts < batch && Part::scratch_bytes(plan, ceil_div(batch, parts), m, n) > allowed_bytes) ++parts;
  const int most = ceil_div(batch, parts);
  Part part(plan, most, m, n);
  for (int64_t first = 0; first < batch; first += most) {
    const int count = static_cast<int>(min(int64_t{most}, batch - first));
    part.find_r(a + first * size, rt + first * n * n, count);
    if (kWithQ) part.form_q(a + first * size, qt + first * size, count);
  }
  return true;
}

}  // namespace tall
