// QR of a tall matrix of up to 32 columns from its Gram matrix in FP64, where that is measured to be accurate.
#pragma once

#include <hone/sync.cuh>

#include "onchip/cholesky.cuh"
#include "onchip/signs.cuh"

namespace onchip {

constexpr int kGramThreads = 64;

constexpr int gram_bytes(int m) { return sizeof(Triangle) + ceil_div(m, kTileRows) * sizeof(RowTile); }

// A hint for a range of aligned 16-byte pieces. Its plain twin does nothing.
__forceinline__ void prefetch_to_l2(const void* start, int bytes) {
#ifndef HONE_EMULATOR
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(start), "r"(bytes));
#endif
#endif
}

// Keeps memory busy during the serial phases, by asking for the matrix of a block that starts `ahead` blocks later.
__forceinline__ void prefetch_matrix(const Job& job, int ahead) {
  const int size = job.m * job.n;
  if (threadIdx.x == 0 && blockIdx.x + ahead < gridDim.x && lines_align<4>(job.a, size)) {
    prefetch_to_l2(job.a + int64_t{ahead} * size, size * sizeof(float));
  }
}

// Each warp loads every second tile, and multiplies it as it arrives.
__forceinline__ GramSums load_and_sum(const Job& job, RowTile* tiles, int warp) {
  constexpr int kInFlight = 8, kLead = 2 * (kInFlight - 1);
  const int count = ceil_div(job.m, kTileRows);
  const bool aligned = lines_align<4>(job.a, job.n);
  GramSums sums;
#pragma unroll 1
  for (int tile = warp - kLead; tile < count; tile += 2) {
    if (tile + kLead < count) tiles[tile + kLead].fetch(job, (tile + kLead) * kTileRows, aligned);
    commit_copies();
    if (tile < 0) continue;
    wait_for_copies<kInFlight - 1>();
    __syncwarp();
    sums.add(tiles[tile]);
  }
  return sums;
}

__forceinline__ void write_r(const Job& job, const Factor& r) {
  const int row = threadIdx.x % 8 * 4;
  const bool aligned = lines_align<4>(job.rt, job.n);
  const auto signs = load<4>(r.signs + row);
#pragma unroll 1
  for (int column = threadIdx.x / 8; column < job.n; column += kGramThreads / 8) {
    auto quad = load<4>(&r.squares[square_index(column / 8, min(row, column) / 8)][column % 8][row % 8]);
#pragma unroll
    for (int e = 0; e < 4; ++e) quad[e] = row + e <= column ? signs[e] * quad[e] : 0;
    store(job.rt + column * job.n + row, quad, job.n - row, aligned);
  }
}

// `operand` is the warp's first tile.
__forceinline__ void write_q(const Job& job, RowTile::Operand& operand, RowTile* tiles, Triangle& x, const Factor& r,
                             int warp) {
  const int g = own_lane() / 4, t = own_lane() % 4, count = ceil_div(job.m, kTileRows);
  const bool aligned = lines_align<2>(job.qt, job.m);
  Square inverse[kSquares];
#pragma unroll
  for (int j = 0; j < kSide; ++j) {
    const bool flipped = r.signs[8 * j + g] < 0;
#pragma unroll
    for (int i = square_index(j, 0); i <= square_index(j, j); ++i) {
      inverse[i] = x.own(i);
#pragma unroll
      for (double& entry : inverse[i].values) {  // by its bits, since other warps' products keep FP64 busy
        entry = __hiloint2double(__double2hiint(entry) ^ flipped << 31, __double2loint(entry));
      }
    }
  }
#pragma unroll 1
  for (int tile = warp; tile < count; tile += 2) {
    float q[kSide][4];
    multiply(q, operand, inverse);
    if (tile + 2 < count) tiles[tile + 2].read(operand);
    const int row = tile * kTileRows + 2 * g, columns = row < job.m ? job.n - 2 * t : 0;
    float* const corner = job.qt + (2 * t * job.m + row);
    if (aligned) {
#pragma unroll
      for (int i = 0; i < 2 * kSide; ++i) {
        const int column = i / 2 * 8 + i % 2;
        if (column < columns) store(corner + column * job.m, Vector<float, 2>{q[i / 2][i % 2], q[i / 2][2 + i % 2]});
      }
    } else {
#pragma unroll
      for (int i = 0; i < 4 * kSide; ++i) {
        const int column = i / 4 * 8 + i % 2, down = i / 2 % 2;
        if (column < columns && row + down < job.m) corner[column * job.m + down] = q[i / 4][i % 4];
      }
    }
  }
}

// A block of two warps calls this, for m > 32. After false, nothing was written, and shared memory is free again.
//
// Six blocks of 256 rows fill a multiprocessor's shared memory to the last byte. So each warp takes its first tile into
// registers, and R lies in their place.
__forceinline__ bool try_gram(const Job& job, int ahead) {
  static_assert(sizeof(Factor) <= 2 * sizeof(RowTile));
  Triangle& triangle = *dynamic_shared<Triangle>();
  RowTile* const tiles = reinterpret_cast<RowTile*>(&triangle + 1);
  Factor& r = *reinterpret_cast<Factor*>(tiles);
  const int warp = __shfl_sync(kFullWarp, threadIdx.x / 32, 0);
  const auto meet = [] { barrier_sync(1, kGramThreads); };

  HONE_PHASE("gram");
  const GramSums sums = load_and_sum(job, tiles, warp);
  prefetch_matrix(job, ahead);
  RowTile::Operand first_tile;
  tiles[warp].read(first_tile);
  if (warp == 1) sums.hand_over(triangle);
  __syncthreads();

  bool is_safe;
  if (warp == 0) {
    HONE_PHASE("cholesky");
    Square table[kSide][kSide] = {};
    sums.add_up(table, triangle);
    meet();
    is_safe = factor_gram(table, job.n, r, triangle, meet);
  } else {
    HONE_PHASE("signs");
    SignFinder finder(tiles);
    meet();
    is_safe = finder.find(r, meet);
  }
  HONE_PHASE("verdict");
  if (__syncthreads_or(!is_safe)) return false;

  HONE_PHASE("write");
  write_r(job, r);
  if (job.qt != nullptr) write_q(job, first_tile, tiles, triangle, r, warp);
  return true;
}

}  // namespace onchip
