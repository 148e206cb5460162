// T's eigenvalues, one for each thread, from the leading minors of T - x in FP64. They need no division, so a row costs
// the latency of one multiply-add. Threads from n on repeat the last eigenvalue.
#pragma once

#include "small/tridiagonal.cuh"

namespace small {

constexpr double kFirstWidth = 0x1p-14;  // of the brackets, when their gaps are first looked at
constexpr double kLeastWidth = 0x1p-45;
constexpr float kIsolation = 0x1p-7f;  // of the least gap: from there, two Newton steps leave about 2^-32 of it
constexpr int kNewtonSteps = 2;

// Two successive terms of a three-term recurrence.
struct Terms {
  double last, now;

  __forceinline__ void push(double next) { last = now, now = next; }
  __forceinline__ void scale(double factor) { last *= factor, now *= factor; }
  __forceinline__ int exponent() const { return max(exponent_of(last), exponent_of(now)); }
};

// Counts the eigenvalues under x, which are as many as the minors' changes of sign. Short tables stay in registers.
template <int kN>
class Counter {
 public:
  __forceinline__ Counter(const Work<kN>& work, int n) : rows_(work.minor_rows), n_(n) {
    if constexpr (kHolds) held_ = load<kRun>(rows_);
  }

  __forceinline__ int operator()(double x) const {
    Terms minors{0, 1};
    unsigned signs = 0;
    if constexpr (kHolds) return count_run(held_, x, minors, signs);
    int count = 0;
#pragma unroll 1
    for (int first = 0; first < n_; first += kRun) {
      count += count_run(load<kRun>(rows_ + first), x, minors, signs);
      minors.scale(two_to(-minors.exponent()));
    }
    return count;
  }

 private:
  static constexpr bool kHolds = !kRescales<kN>;
  static constexpr int kRun = kHolds ? kN : 16;

  static __forceinline__ int count_run(const Vector<MinorRow, kRun>& rows, double x, Terms& minors, unsigned& signs) {
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      minors.push(fma(rows[i].diagonal - x, minors.now, -rows[i].link_square * minors.last));
      signs = __funnelshift_l(__double2hiint(minors.now), signs, 1);
    }
    return __popc((signs ^ signs >> 1) << (32 - kRun));
  }

  Vector<MinorRow, kRun> held_;
  const MinorRow* rows_;
  int n_;
};

// An interval that holds the thread's eigenvalue. All of a team's are equally wide.
struct Bracket {
  double low, width;
};

// Every thread of every crew counts at a point of its own, and then looks its eigenvalue up among all the counts.
template <int kN, int kCrews>
__forceinline__ Bracket first_bracket(const Counter<kN>& count_under, double radius, int crew, int index) {
  constexpr int kPoints = kN * kCrews;
  __shared__ uint8_t all_counts[block_threads(kN, kCrews)];
  const int point = crew * kN + member<kN>();
  const double width = radius * (2.0 / kPoints);
  all_counts[threadIdx.x] = count_under(fma(point, width, -radius));
  __syncthreads();
  const uint8_t* counts = all_counts + (threadIdx.x - point);
  int found = 0;
#pragma unroll
  for (int stride = ceil_pow2(kPoints) / 2; stride > 0; stride /= 2) {
    if (found + stride < kPoints && counts[found + stride] <= index) found += stride;
  }
  return {fma(found, width, -radius), width};
}

// Cuts the bracket at one point for each crew. All crews come to the same result. `turn` is 0 and 1 by turns.
template <int kN, int kCrews>
__forceinline__ Bracket narrow(const Counter<kN>& count_under, Bracket bracket, int crew, int index, int turn) {
  const double width = bracket.width * (1.0 / (kCrews + 1)), point = fma(crew + 1, width, bracket.low);
  const bool is_above = count_under(point) <= index;
  if constexpr (kCrews == 1) {
    return {is_above ? point : bracket.low, width};
  } else {
    __shared__ unsigned votes[2][kCrews][kN];
    votes[turn][crew][member<kN>()] = is_above;
    __syncthreads();
    unsigned parts = 0;
#pragma unroll
    for (int other = 0; other < kCrews; ++other) parts += votes[turn][other][member<kN>()];
    return {fma(parts, width, bracket.low), width};
  }
}

// Narrows the brackets until they are small beside the gaps between them. The whole block calls this.
template <int kN, int kCrews>
__forceinline__ double isolate_value(const Work<kN>& work, int crew, int n) {
  const int index = min(member<kN>(), n - 1);
  const Counter<kN> count_under(work, n);
  Bracket bracket = first_bracket<kN, kCrews>(count_under, work.radius, crew, index);
  double target = kFirstWidth;
  int turn = 0;
  do {
#pragma unroll 1
    while (bracket.width > target) bracket = narrow<kN, kCrews>(count_under, bracket, crew, index, turn ^= 1);
    const float gap = from_next<kN>(bracket.low) - bracket.low + bracket.width;  // the true one is no wider
    target = fmax(kLeastWidth, double{kIsolation * team_smallest<kN>(index < n - 1 ? gap : 1)});
  } while (any_nearby<kN>(bracket.width > target));
  return fma(0.5, bracket.width, bracket.low);
}

// Newton's method on the determinant of T - x.
template <int kN>
__forceinline__ double polish_value(const Work<kN>& work, double x, int n) {
#pragma unroll 1
  for (int step = 0; step < kNewtonSteps; ++step) {
    Terms minors{0, 1}, slopes{0, 0};
#pragma unroll 1
    for (int first = 0; first < n; first += kChunk<kN>) {
#pragma unroll
      for (int i = 0; i < kChunk<kN>; ++i) {
        const MinorRow row = work.minor_rows[first + i];
        const double shifted = row.diagonal - x;
        slopes.push(fma(shifted, slopes.now, -fma(row.link_square, slopes.last, minors.now)));
        minors.push(fma(shifted, minors.now, -row.link_square * minors.last));
      }
      if constexpr (kRescales<kN>) {
        const double factor = two_to(-minors.exponent());
        minors.scale(factor), slopes.scale(factor);
      }
    }
    x = fma(-minors.now, reciprocal(slopes.now), x);
  }
  return x;
}

}  // namespace small
