// Sums in the shape of a tree. Their error grows with the tree's depth, where that of a running sum of like terms grows
// with their number. Each index is a constant once the call is inlined, so the terms may lie in registers.
#pragma once

#include <hone/reduce.cuh>

// Combines term(kFirst) to term(kFirst + kCount - 1).
template <int kCount, int kFirst = 0, typename Term, typename Op = Sum>
__forceinline__ auto pairwise(Term term, Op op = {}) {
  if constexpr (kCount == 1) {
    return term(kFirst);
  } else {
    constexpr int kHalf = kCount / 2;
    return op(pairwise<kHalf, kFirst>(term, op), pairwise<kCount - kHalf, kFirst + kHalf>(term, op));
  }
}

// The sum of x(i) y(i). The leaves of its tree are runs of four fused multiply-adds.
template <int kCount, typename X, typename Y>
__forceinline__ float pairwise_dot(X x, Y y) {
  return pairwise<ceil_div(kCount, 4)>([&](int run) {
    float sum = x(4 * run) * y(4 * run);
#pragma unroll
    for (int i = 1; i < 4; ++i) {
      if (4 * run + i < kCount) sum = fmaf(x(4 * run + i), y(4 * run + i), sum);
    }
    return sum;
  });
}
