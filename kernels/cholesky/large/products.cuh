// The updates of a tile by the tiles left of it, in three FP16 products for each chunk.
#pragma once

#include "large/layout.cuh"

namespace large {

// A worker's end of the ring of operands. The two warpgroups take turns: one multiplies while the other subtracts.
struct Multiplier {
  Pipeline<Operand, kOperandStages>& ring;
  int group;
  unsigned taken = 0;

  __forceinline__ void open() {
    if (group == 1) barrier_arrive(kTurnOfGroup, 32 * kWorkers);
  }

  __forceinline__ void close() {
    if (group == 0) barrier_sync(kTurnOfGroup, 32 * kWorkers);
  }

  // Tensor cores cut sums short. So the small products come first, and no sum is longer than a chunk.
  __forceinline__ void multiply(Sums& product, const Operand& left, const Operand& right, bool accumulate) {
    using Rows = Tile<Fp16, 64, kChunk>;
    const Rows& high = reinterpret_cast<const Rows*>(&left.high)[group];
    const Rows& low = reinterpret_cast<const Rows*>(&left.low)[group];
    barrier_sync(kTurnOfGroup + group, 32 * kWorkers);
    start_product_transposed(product, low, right.high, accumulate);
    start_product_transposed(product, high, right.low, true);
    start_product_transposed(product, high, right.high, true);
    barrier_arrive(kTurnOfGroup + 1 - group, 32 * kWorkers);
    wait_for_products<0>(product);
  }

  // What a subtraction loses to rounding starts the next product, so that small updates of a large entry add up.
  __forceinline__ void update_one(Sums& sums, int chunks, bool diagonal) {
    Sums product = {};
#pragma unroll 1
    for (int chunk = 0; chunk < chunks; ++chunk) {
#pragma unroll
      for (int i = 0; i < kTile / 2; ++i) {
        const float exact = sums[i] - (sums[i] - product[i]);  // the part that can be subtracted without rounding
        product[i] -= exact, sums[i] -= exact;
      }
      const unsigned right = taken++, left = diagonal ? right : taken++;
      const Operand& columns = ring.wait(right);
      multiply(product, ring.wait(left), columns, true);
      ring.release(right);
      if (!diagonal) ring.release(left);
    }
#pragma unroll
    for (int i = 0; i < kTile / 2; ++i) sums[i] -= product[i];
  }

  // Two tiles of a row share their left operand. That leaves no registers to carry roundings in.
  __forceinline__ void update_two(Sums& first, Sums& second, int chunks) {
    Sums product = {};
    for (int chunk = 0; chunk < chunks; ++chunk, taken += 3) {
      const Operand& columns = ring.wait(taken);
      const Operand& rows = ring.wait(taken + 1);
      multiply(product, rows, columns, false);
      ring.release(taken);
#pragma unroll
      for (int i = 0; i < kTile / 2; ++i) first[i] -= product[i];
      multiply(product, rows, ring.wait(taken + 2), false);
      ring.release(taken + 1), ring.release(taken + 2);
#pragma unroll
      for (int i = 0; i < kTile / 2; ++i) second[i] -= product[i];
    }
  }
};

}  // namespace large
