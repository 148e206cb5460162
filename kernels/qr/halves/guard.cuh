// What the FP16 kernel measures of each matrix, and the verdict on it.
#pragma once

#include <hone/reduce.cuh>

#include "halves/ring.cuh"

// Sums for each column of the scaled matrix, each in two shares.
struct Measures {
  float input[2][kN];           // of A's magnitudes
  float leftover[2][kN];        // of the magnitudes that the reflectors left below the diagonal tile
  float output[2][kN];          // of those below the diagonal in that tile, and of R's times kErrorOfOutput
  float squares[2][kN];         // of R's squares
  float dots[2][kN];            // of V'C's magnitudes
  float weights[2][kN];         // of T'V'C's magnitudes
  float weight_squares[2][kN];  // and of its squares
  float vector[2][kN];          // of v's magnitudes
};

// These are calibrated estimates, not bounds. FP16's roundings leave this error for each unit of magnitude
constexpr float kErrorOfWeights = 7e-4f;       // in T'V'C,
constexpr float kErrorOfOutput = 3e-4f;        // in R,
constexpr float kErrorOfDots = 7e-4f;          // in V'C,
constexpr float kErrorOfCancelling = 1.5e-3f;  // in what T cancels of V'C, where the reflectors are nearly parallel,
constexpr float kErrorOfSpread = 8e-4f;        // in |T'V'C|_2 |v|_1, as wide reflectors spread one large entry's error,
constexpr float kErrorOfLeftover = 1.5f;       // and in what is left below a panel, which later reflectors spread too.
constexpr float kAllowedError = 0.9f * 20 * kN * 0x1p-23f;

// A column with few large entries has few roundings, which do not average out, and a chain of later reflectors may
// spread each over all rows, however narrow its links. So no column's 2-norm may be above this share of |A|.
constexpr float kLongestColumn = 0.22f;

// A weak reflector changes the rows below it so little that FP16 may lose the change, in the same direction each time.
constexpr float kWeakTau = 1.9f;
constexpr int kMostWeak = 3;

// By a block of kThreads.
template <int kThreads>
bool is_accurate(const Measures& measures, const float* tau) {
  constexpr int kWarps = kThreads / 32;
  __shared__ float of_warps[3][kWarps];
  float norm = 0, error = 0, squares = 0, weight_squares = 0, spread = 0, weak = 0;
#pragma unroll
  for (int first = 0; first < kN; first += kThreads) {
    const int column = first + threadIdx.x;
    const auto total = [&](const float(&shares)[2][kN]) {
      const float sum = shares[0][column] + shares[1][column];
      return sum == sum ? sum : INFINITY;
    };
    const float leftover = total(measures.leftover), dots = total(measures.dots), weights = total(measures.weights);
    error = fmaxf(error, leftover + total(measures.output) + kErrorOfWeights * weights);
    error = fmaxf(error, kErrorOfLeftover * leftover);
    error = fmaxf(error, fmaxf(kErrorOfDots * dots, kErrorOfCancelling * (dots - weights)));
    norm = fmaxf(norm, total(measures.input)), spread = fmaxf(spread, total(measures.vector));
    squares = fmaxf(squares, total(measures.squares));
    weight_squares = fmaxf(weight_squares, total(measures.weight_squares));
    weak += (tau[column] > kWeakTau) & (total(measures.vector) > 1) & (column < kN - kWidth);
  }
  norm = warp_reduce(norm, Max()), spread = warp_reduce(spread, Max()), weak = warp_reduce(weak);
  const int warp = threadIdx.x / 32, other = threadIdx.x % kWarps;
  if (threadIdx.x % 32 == 0) of_warps[0][warp] = norm, of_warps[1][warp] = spread, of_warps[2][warp] = weak;
  __syncthreads();
  norm = warp_reduce<kWarps>(of_warps[0][other], Max()), spread = warp_reduce<kWarps>(of_warps[1][other], Max());
  weak = warp_reduce<kWarps>(of_warps[2][other]);

  const float allowed = kAllowedError * norm;
  const bool in_range = norm >= 1 && norm < INFINITY;  // or else the scale was badly guessed
  const bool small = error <= allowed && kErrorOfSpread * sqrtf(weight_squares) * spread <= allowed;
  const bool wide = sqrtf(squares) <= kLongestColumn * norm;
  return !__syncthreads_or(!(in_range && small && wide && weak <= kMostWeak));
}
