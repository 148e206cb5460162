// The shared memory of the Householder way: the matrix by columns, each of which gives way to its reflector.
#pragma once

#include "onchip/job.cuh"
#include "onchip/team.cuh"

namespace onchip {

constexpr int kMostReflectors = 128;

using Quad = Vector<float, 4>;

// Reflector j is I - weights[j] v v', where v is column j. It is not scaled to 1 at its pivot, and so not rounded.
struct alignas(16) Board {
  Barrier ready[kMostReflectors];
  float weights[kMostReflectors];
  float overlaps[kMostReflectors];  // for odd j, the product of the vectors j - 1 and j
  float diagonal[kMostReflectors];  // of R, still scaled
  Exchange exchange;

  // A column ends in a quad of zeros, which stands for all rows beyond. An odd pitch avoids bank conflicts.
  static constexpr int pitch(int m) { return (ceil_div(m, 4) + 1) | 1; }
  static constexpr int64_t bytes(int m, int n) { return sizeof(Board) + int64_t{n} * pitch(m) * sizeof(Quad); }

  __forceinline__ Quad* columns() { return reinterpret_cast<Quad*>(this + 1); }

  // The whole block calls this. Neighbouring threads read neighbouring columns, so rows need no alignment.
  __forceinline__ void fill(const Job& job) {
    constexpr int kInFlight = 8;
    const int quads = pitch(job.m), across = min(job.n, static_cast<int>(blockDim.x)), down = blockDim.x / across;
#pragma unroll 1
    for (int j = threadIdx.x; j < job.k; j += blockDim.x) ready[j].init(1);
    if (threadIdx.x == 0 && job.k % 2 == 1) weights[job.k] = overlaps[job.k] = 0;  // completes the last pair
#pragma unroll 1
    for (int column = threadIdx.x % across; column < job.n && threadIdx.x < across * down; column += across) {
#pragma unroll 1
      for (int first = threadIdx.x / across; first < quads; first += kInFlight * down) {
        Quad values[kInFlight];
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          const int row = 4 * (first + i * down);
          const float* from = job.a + (row * job.n + column);
#pragma unroll
          for (int e = 0; e < 4; ++e) values[i][e] = e < job.m - row ? from[e * job.n] : 0;
        }
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          if (first + i * down < quads) columns()[column * quads + first + i * down] = values[i];
        }
      }
    }
    __syncthreads();
  }
};

}  // namespace onchip
