// The shared memory of the Gram way, and its two large products, which run on tensor cores in FP64.
//
// In a warp, g is lane / 4 and t is lane % 4. A matrix of 32 x 32 is made of 4 x 4 squares of 8 x 8.
#pragma once

#include <cuda_pipeline.h>

#include <hone/mma.cuh>
#include <hone/mma_f16.cuh>

#include "onchip/job.cuh"

namespace onchip {

constexpr int kGramColumns = 32, kTileRows = 16;
constexpr int kSide = kGramColumns / 8, kSquares = kSide * (kSide + 1) / 2;

// A lane's two entries of a square. They are [g][2t] and [g][2t + 1], as tensor cores leave a sum.
using Square = Vector<double, 2>;

__forceinline__ int own_lane() { return threadIdx.x % 32; }

// Where square (i, j) of a lower triangle is kept, and square (j, i) of an upper one.
constexpr int square_index(int i, int j) { return i * (i + 1) / 2 + j; }

// First one warp's part of the Gram matrix, and later X, the inverse of R.
struct Triangle {
  Square squares[kSquares][32];

  __forceinline__ Square& own(int index) { return squares[index][own_lane()]; }

  // X is kept as a right operand: a lane has [t][g] and [t + 4][g].
  __forceinline__ double& inverse_entry(int index, int row, int column) {
    return squares[index][4 * column + row % 4][row / 4];
  }
};

// R with a positive diagonal, and the signs that its rows are to get.
struct Factor {
  float squares[kSquares][8][8];  // each by columns
  float signs[kGramColumns];
};

// Sixteen rows of A, padded with zeros. The swizzle frees both products of bank conflicts.
struct RowTile {
  using Operand = Vector<uint32_t, 4>[kSide];

  float entries[kTileRows * kGramColumns];

  __forceinline__ float* at(int row, int column) { return entries + row * kGramColumns + (column ^ row / 2 * 4); }

  // As a left operand: [i][2s + h] is the entry in row 2g + h and column 8i + 4s + t.
  __forceinline__ void read(Operand& a) {
    const int lane = own_lane();
#pragma unroll
    for (int i = 0; i < kSide; ++i) a[i] = load_matrices<false>(at(lane % 8 * 2 + lane / 8 % 2, 8 * i + lane / 16 * 4));
  }

  // A warp starts to copy the rows from `top` on.
  __forceinline__ void fetch(const Job& job, int top, bool aligned) {
    const int lane = own_lane();
    if (aligned) {
      const int row = lane / 8, column = lane % 8 * 4, rows = column < job.n ? job.m - top - row : 0;
      const float* from = job.a + ((top + row) * job.n + column);
#pragma unroll
      for (int i = 0; i < kTileRows; i += 4) copy_async(at(row + i, column), from + i * job.n, i < rows);
    } else {
#pragma unroll 1
      for (int row = 0; row < kTileRows; ++row) {
        if (top + row < job.m && lane < job.n) {
          __pipeline_memcpy_async(at(row, lane), job.a + (top + row) * job.n + lane, sizeof(float));
        } else {
          *at(row, lane) = 0;
        }
      }
    }
  }
};

// One warp's part of the Gram matrix. Five products make its ten squares, of which (3, 1) comes out transposed.
class GramSums {
 public:
  __forceinline__ void add(RowTile& tile) {
    const int g = own_lane() / 4, t = own_lane() % 4;
#pragma unroll
    for (int step = 0; step < 4; ++step) {
      double x[kSide];
#pragma unroll
      for (int i = 0; i < kSide; ++i) x[i] = *tile.at(4 * t + step, 8 * i + g);
      mma_f64(sums_[0], x[0], x[1], x[0]);
      mma_f64(sums_[1], x[2], x[3], x[0]);
      mma_f64(sums_[2], x[1], x[2], x[1]);
      mma_f64(sums_[3], x[2], x[3], x[2]);
      mma_f64(sums_[4], x[3], x[1], x[3]);
    }
  }

  __forceinline__ void hand_over(Triangle& triangle) const {
#pragma unroll
    for (int i = 0; i < kSquares; ++i) triangle.own(i) = {sums_[i / 2][i % 2 * 2], sums_[i / 2][i % 2 * 2 + 1]};
  }

  // The lower triangle of the sum of this part and the one that was handed over.
  __forceinline__ void add_up(Square (&gram)[kSide][kSide], Triangle& triangle) const {
    constexpr int kRows[kSquares] = {0, 1, 2, 3, 1, 2, 2, 3, 3, 1}, kColumns[kSquares] = {0, 0, 0, 0, 1, 1, 2, 2, 3, 3};
#pragma unroll
    for (int i = 0; i < kSquares; ++i) {
      const Square other = triangle.own(i);
      gram[kRows[i]][kColumns[i]] = {sums_[i / 2][i % 2 * 2] + other[0], sums_[i / 2][i % 2 * 2 + 1] + other[1]};
    }
    const int g = own_lane() / 4, t = own_lane() % 4;
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      const int source = 4 * (2 * t + e) + g / 2;
      const double even = __shfl_sync(kFullWarp, gram[1][3][0], source);
      const double odd = __shfl_sync(kFullWarp, gram[1][3][1], source);
      gram[3][1][e] = g % 2 ? odd : even;
    }
  }

 private:
  double sums_[5][4] = {};
};

// A tile of A times X, rounded to FP32. q[j][2h + e] is the entry in row 2g + h and column 8j + 2t + e.
__forceinline__ void multiply(float (&q)[kSide][4], const RowTile::Operand& tile, const Square (&inverse)[kSquares]) {
  double sums[kSide][4] = {};
#pragma unroll
  for (int i = 0; i < kSide; ++i) {
#pragma unroll
    for (int s = 0; s < 2; ++s) {
      const double even = __uint_as_float(tile[i][2 * s]), odd = __uint_as_float(tile[i][2 * s + 1]);
#pragma unroll
      for (int j = i; j < kSide; ++j) mma_f64(sums[j], even, odd, inverse[square_index(j, i)][s]);
    }
#pragma unroll
    for (int e = 0; e < 4; ++e) q[i][e] = static_cast<float>(sums[i][e]);
  }
}

}  // namespace onchip
