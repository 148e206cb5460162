// What the stages share and hand to each other. Each buffer holds one item after another for the matrices of a batch.
#pragma once

#include <hone/memory.cuh>
#include <hone/plan.cuh>
#include <hone/sync.cuh>

namespace divide {

using Quad = Vector<float, 4>;

__forceinline__ Quad scaled_quad(const Quad& quad, float scale) {
  return {scale * quad[0], scale * quad[1], scale * quad[2], scale * quad[3]};
}

// The shuffle tells the compiler that the lanes agree, which spares registers and tests for divergence.
__forceinline__ int uniform_warp() { return __shfl_sync(kFullWarp, static_cast<int>(threadIdx.x / 32), 0); }

// Reflectors and eigenvectors are stored times this power of two, so that both FP16 halves of their entries are normal.
constexpr float kUnit = 1024;

// The distance between the rows of an n x n matrix in scratch, and between two such matrices.
constexpr int row_stride(int n) { return round_up(n, 32); }
constexpr int64_t square_entries(int n) { return int64_t{n} * row_stride(n); }

// T = factor * tridiag(beside, diagonal, beside). All entries are finite.
struct Tridiagonal {
  Buffer<float> diagonal;  // n
  Buffer<float> beside;    // n: entry i joins rows i and i + 1, and the last is zero
  Buffer<float> factor;    // 1: NaN if the input was not finite
};

// A = H T H' with H = H[n - 1] ... H[1] H[0], where H[p] = I - 2 u u' / u'u, or I if u is zero.
struct Reflectors {
  // square_entries(n). Row p has u[0] to u[p], then zeros up to a multiple of 4, then garbage. A u that is not zero is
  // between 1 and 3 times kUnit long.
  Buffer<float> rows;
};

struct Eigenvectors {
  Buffer<float> rows;  // square_entries(n). Each is kUnit long, and has zeros up to a multiple of 4
  Buffer<int> order;   // n: the row of the j-th smallest eigenvalue
};

struct Reduced {
  Tridiagonal tridiagonal;
  Reflectors reflectors;
};

}  // namespace divide
