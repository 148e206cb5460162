// For each panel of reflectors, with their vectors as the rows of V, the upper triangular S of
// H[first] H[first + 1] ... = I - V'S V.
//
// The inverse of S is the upper triangle of V V', with half of its diagonal. Both steps are in FP64, so a panel is
// orthogonal to one rounding of S, however much its vectors depend on each other.
#pragma once

#include <hone/mma.cuh>

#include "divide/stages.cuh"

namespace divide {

HONE_KNOB(kPanel, 128, {32, 64, 96, 128});  // reflectors

constexpr int kWidestPanel = 128, kFactorThreads = 256;

struct FactorMemory {
  static constexpr int kDepth = 32;

  union {
    alignas(16) double slice[kWidestPanel][kDepth + 4];  // some columns of V
    double square[kWidestPanel][kWidestPanel + 2];       // V V' under the diagonal, and S from there up
  };
  double inverse_diagonal[kPanel];
};

// `v` is the panel's first row, which is reflector `first`. A warp makes 16 rows, up to the diagonal.
__forceinline__ void form_gram(FactorMemory& memory, const float* v, int first, int count, int stride) {
  constexpr int kDepth = FactorMemory::kDepth;
  const int warp = uniform_warp(), g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const int top = 16 * (warp < 4 ? warp : 11 - warp);  // warps that share a scheduler have 9 squares together
  const int own_row = threadIdx.x / 8, own_column = threadIdx.x % 8 * 4;
  Quad ahead[4];
  const auto read = [&](int start) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = own_row + 32 * i, column = start + own_column;
      ahead[i] = row < count && column <= first + row ? load<4>(v + row * stride + column) : Quad{};
    }
  };

  double sums[kPanel / 8][4] = {};
  read(0);
  for (int start = 0; start < first + count; start += kDepth) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      store(memory.slice[own_row + 32 * i] + own_column,
            Vector<double, 4>{ahead[i][0], ahead[i][1], ahead[i][2], ahead[i][3]});
    }
    __syncthreads();
    read(start + kDepth);
    if (top < count && start < first + top + 16) {
      double upper[kDepth / 4], lower[kDepth / 4];
#pragma unroll
      for (int k = 0; k < kDepth / 4; ++k) {
        upper[k] = memory.slice[top + g][4 * k + t], lower[k] = memory.slice[top + g + 8][4 * k + t];
      }
#pragma unroll
      for (int j = 0; j < kPanel / 8; j += 2) {
        if (8 * j > top) break;
#pragma unroll
        for (int k = 0; k < kDepth / 4; ++k) {
          mma_f64(sums[j], upper[k], lower[k], memory.slice[8 * j + g][4 * k + t]);
          mma_f64(sums[j + 1], upper[k], lower[k], memory.slice[8 * j + 8 + g][4 * k + t]);
        }
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int j = 0; j < kPanel / 8; ++j) {
#pragma unroll
    for (int e = 0; e < 4; ++e) memory.square[top + g + 8 * (e / 2)][8 * j + 2 * t + e % 2] = sums[j][e];
  }
}

// A thread makes a column of S by back substitution, eight rows at a time, and stores it times `scale`.
__forceinline__ void invert_gram(FactorMemory& memory, float* factor, double scale) {
  constexpr int kRows = 8;
  const int column = threadIdx.x, bottom = column / 32 * 32 + 32;  // the warp has only zeros from there down
  for (int row = bottom; row < kPanel; ++row) factor[row * kPanel + column] = 0;
  for (int top = bottom - kRows; top >= 0; top -= kRows) {
    double rest[kRows];
#pragma unroll
    for (int i = 0; i < kRows; ++i) rest[i] = top + i == column;
#pragma unroll 4
    for (int k = top + kRows; k < bottom; ++k) {
      const double known = k <= column ? memory.square[k][column] : 0;
      const auto gram = load<kRows>(memory.square[k] + top);
#pragma unroll
      for (int i = 0; i < kRows; ++i) rest[i] = fma(-gram[i], known, rest[i]);
    }
#pragma unroll
    for (int k = kRows - 1; k >= 0; --k) {
      const double entry = rest[k] * memory.inverse_diagonal[top + k];
#pragma unroll
      for (int i = 0; i < k; ++i) rest[i] = fma(-memory.square[top + k][top + i], entry, rest[i]);
      if (top + k <= column) memory.square[top + k][column] = entry;
      factor[(top + k) * kPanel + column] = scale * entry;
    }
  }
}

// The grid is panels by matrices. `factors` gets kUnit times the S of the vectors divided by kUnit, whose entries are
// at most 4. Columns beyond the last reflector's multiple of 32 are left out.
__global__ void __launch_bounds__(kFactorThreads) factor_panels(const float* reflectors, float* factors, int n) {
  FactorMemory& memory = *dynamic_shared<FactorMemory>();
  const int64_t matrix = blockIdx.y;
  const int first = blockIdx.x * kPanel, count = min(n - first, kPanel);
  wait_for_previous_step();
  HONE_PHASE("gram");
  form_gram(memory, reflectors + (matrix * n + first) * row_stride(n), first, count, row_stride(n));
  __syncthreads();

  HONE_PHASE("invert");
  if (threadIdx.x < kPanel) {
    const double squares = memory.square[threadIdx.x][threadIdx.x];
    memory.inverse_diagonal[threadIdx.x] = squares > 0 ? 2 / squares : 0;
  }
  __syncthreads();
  if (threadIdx.x >= round_up(count, 32)) return;
  invert_gram(memory, factors + (matrix * gridDim.x + blockIdx.x) * kPanel * kPanel, kUnit * kUnit * kUnit);
}

}  // namespace divide
