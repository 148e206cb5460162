// The columns of a wide matrix's R that lie right of the last panel, as the product Q'A at 22 bits. It needs wgmma.
//
// A block takes patches of 128 columns of A by 128 columns of Q, and sums each over chunks of 64 rows. Q is split into
// halves beforehand. A is split in registers, its columns scaled by their largest entries so far. Tensor cores cut
// their sums short, so each chunk is summed apart and added in FP32.
#pragma once

#include <hone/wgmma.cuh>

#include "formed/seed.cuh"

namespace formed {

constexpr int kPatch = 128, kChunk = 64;
constexpr int kWideThreads = 3 * 128;  // a warpgroup that loads, and one for each 64 columns of A
constexpr int kSplitRows = 4;          // of Q', for a block of split_q

struct Chunk {
  Tile<float, kChunk, kPatch> a;
  Tile<Fp16, kPatch, kChunk> high, low;  // of Q'
};

using Chunks = Pipeline<Chunk, 3>;

// The rows and the columns of Q's halves, with zeros beyond m.
constexpr int side_of_halves(int m) { return round_up(m, 16); }

// Makes a matrix of high halves and one of low halves of each Q'. Their rows are permuted in each 16, so that a lane
// gets the sums for four neighbouring ones. A warp has a row.
__global__ void split_q(const float* __restrict__ qt, uint32_t* __restrict__ halves, int m) {
  let_next_step_start();
  wait_for_previous_step();
  const int side = side_of_halves(m), place = blockIdx.y * kSplitRows + warp();
  const int row = place / 16 * 16 + place % 8 / 2 * 4 + place / 8 % 2 * 2 + place % 2;
  const int64_t matrix = blockIdx.x;
  uint32_t* high = halves + (2 * matrix * side + place) * side / 2;
#pragma unroll 4
  for (int first = 4 * lane(); first < side; first += 4 * 32) {
    const Vector<float, 4> entries = load<4>(qt + (matrix * m + row) * m + first, row < m ? m - first : 0, m % 4 == 0);
    const Halves split = split_halves(entries.values, entries.values, kUnit);
    store<2>(high + first / 2, {split.high[0], split.high[1]});
    store<2>(high + (side * side + first) / 2, {split.low[0], split.low[1]});
  }
}

struct Patch {
  int matrix, of_a, of_q;  // and its first columns
};

// The patches of a batch. Those that share columns of A are neighbours.
struct Patches {
  int batch, m, n;

  constexpr int first_column() const { return round_up(m, kWidth); }
  constexpr int across_a() const { return ceil_div(n - first_column(), kPatch); }
  constexpr int across_q() const { return ceil_div(m, kPatch); }
  constexpr int count() const { return batch * across_a() * across_q(); }

  __forceinline__ Patch operator[](int i) const {
    return {i / across_q() / across_a(), first_column() + i / across_q() % across_a() * kPatch,
            i % across_q() * kPatch};
  }
};

// A warpgroup's 64 columns of a patch. A lane has two neighbouring columns, as its upper and its lower row of the sums.
class PatchSums {
 public:
  __forceinline__ void add(const Chunk& chunk) {
    float entries[kChunk / 2], shrink[2];
    read(entries, chunk.a);
    scale(entries, shrink);
    Fragments<Fp16, kChunk> high, low;
#pragma unroll
    for (int step = 0; step < kChunk / 16; ++step) {
      const float* x = entries + 8 * step;
      const Halves halves = split_halves({x[0], x[1], x[2], x[3]}, {x[4], x[5], x[6], x[7]});
#pragma unroll
      for (int i = 0; i < 4; ++i) high.steps[step][i] = halves.high[i], low.steps[step][i] = halves.low[i];
    }

    float sums[kPatch / 2];
    start_product_transposed(sums, high, chunk.low, false);
    start_product_transposed(sums, low, chunk.high, true);
    start_product_transposed(sums, high, chunk.high, true);  // the largest come last
    wait_for_products<0>(sums);
#pragma unroll
    for (int i = 0; i < kPatch / 2; ++i) total_[i] = fmaf(total_[i], shrink[i / 2 % 2], sums[i]);
  }

  __forceinline__ void write(float* rt, Patch patch, int m, int n) const {
#pragma unroll
    for (int c = 0; c < 2; ++c) {
      if (patch.of_a + column() + c >= n) break;
      const int first = patch.of_q + lane() % 4 * 4;
      float* to = rt + (int64_t{patch.matrix} * n + patch.of_a + column() + c) * m + first;
      const float unscale = power(c).unscale;
#pragma unroll
      for (int group = 0; group < kPatch / 16; ++group) {
        Vector<float, 4> entries;
#pragma unroll
        for (int i = 0; i < 4; ++i) entries[i] = total_[8 * group + i / 2 * 4 + 2 * c + i % 2] / kUnit * unscale;
        store(to + 16 * group, entries, m - first - 16 * group, m % 4 == 0);
      }
    }
  }

 private:
  static __forceinline__ int column() { return (warp() - 4) * 16 + lane() / 4 * 2; }
  __forceinline__ PowerOfTwo power(int c) const { return normalizer<13>(largest_[c]); }

  // In the order of a product's sums.
  static __forceinline__ void read(float (&entries)[kChunk / 2], const Tile<float, kChunk, kPatch>& a) {
#pragma unroll
    for (int i = 0; i < kChunk / 4; ++i) {
      const int row = i / 2 * 8 + lane() % 4 * 2 + i % 2;
      const Vector<float, 2> pair = load<2>(&a.slabs[column() / 32][row][column() % 32 ^ row % 8 * 4]);
      entries[i / 2 * 4 + i % 2] = pair[0], entries[i / 2 * 4 + 2 + i % 2] = pair[1];
    }
  }

  // `shrink` takes the sums so far to the new scale.
  __forceinline__ void scale(float (&entries)[kChunk / 2], float (&shrink)[2]) {
#pragma unroll
    for (int c = 0; c < 2; ++c) {
      const auto entry = [&](int i) -> float& { return entries[i / 2 * 4 + 2 * c + i % 2]; };
      const float old_unscale = power(c).unscale;
      const float own = pairwise<kChunk / 4>([&](int i) { return fabsf(entry(i)); }, Max());
      largest_[c] = fmaxf(largest_[c], warp_reduce<4>(own, Max()));
      shrink[c] = power(c).scale * old_unscale;
#pragma unroll
      for (int i = 0; i < kChunk / 4; ++i) entry(i) *= power(c).scale;
    }
  }

  float total_[kPatch / 2] = {}, largest_[2] = {};
};

// It is a template so that only cards with wgmma compile it.
template <int kCapability>
__global__ __launch_bounds__(kWideThreads, 1) void multiply_wide(const __grid_constant__ TensorMap a,
                                                                 const __grid_constant__ TensorMap halves, float* rt,
                                                                 int batch, int m, int n) {
  Chunks& chunks = *dynamic_shared<Chunks>();
  if (threadIdx.x == 0) chunks.init(8);
  __syncthreads();
  wait_for_previous_step();
  const Patches patches{batch, m, n};
  unsigned turn = 0;

  if (warpgroup() == 0) {
    shrink_registers<40>();
    for (int i = blockIdx.x; threadIdx.x == 0 && i < patches.count(); i += gridDim.x) {
      const Patch patch = patches[i];
      for (int row = 0; row < m; row += kChunk) {
        chunks.produce(turn++, [&](Chunk& chunk, Barrier& barrier) {
          load_tile(chunk.a, barrier, a, patch.matrix, row, patch.of_a);
          load_tile(chunk.high, barrier, halves, 2 * patch.matrix, patch.of_q, row);
          load_tile(chunk.low, barrier, halves, 2 * patch.matrix + 1, patch.of_q, row);
        });
      }
    }
  } else {
    grow_registers<232>();
    for (int i = blockIdx.x; i < patches.count(); i += gridDim.x) {
      PatchSums sums;
      for (int row = 0; row < m; row += kChunk, ++turn) {
        sums.add(chunks.wait(turn));
        __syncwarp();
        chunks.release(turn);
      }
      sums.write(rt, patches[i], m, n);
    }
  }
}

inline bool can_multiply_wide(const Plan& plan, int m, int n) {
  return plan.device.capability == 90 && n % 4 == 0 && n > round_up(m, kWidth);
}

// `room` has a float for each entry of Q's high halves.
inline void plan_wide(Plan& plan, Buffer<const float> a, Buffer<float> qt, Buffer<float> rt, Buffer<float> room,
                      int batch, int m, int n) {
  const int side = side_of_halves(m);
  plan.launch(kernel("formed::split_q"),
              {.grid = {batch, side / kSplitRows}, .block = 32 * kSplitRows, .dependent = true}, qt,
              room.as<uint32_t>(), m);
  const int blocks = min(Patches{batch, m, n}.count(), plan.device.multiprocessors);
  plan.launch(kernel("formed::multiply_wide", plan.device.capability),
              {.grid = blocks, .block = kWideThreads, .shared = sizeof(Chunks), .dependent = true},
              tiles_of(a, batch, m, n, kChunk), tiles_of(room.as<Fp16>(), 2 * batch, side, side, kPatch), rt, batch, m,
              n);
}

}  // namespace formed
