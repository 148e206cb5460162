// The parts of attention on Hopper, after the method of FlashAttention-3 (Shah et al., 2024).
//
// A block has three warpgroups. One thread of the first feeds tiles to three pipelines. The other two hold 64 queries
// each and go through the same keys. They take turns to start their products, so that one's softmax runs under the
// other's products, and each starts the scores of a tile before it adds in the values of the tile before.
#pragma once

#include <hone/softmax.cuh>

namespace hone {

constexpr int kFlashThreads = 384;

// What a tile's scores and values are to be multiplied by.
struct TileScales {
  float scores, values = 1;
};

// A block's shared memory, and the work of its two roles. In FP8 a tile of values is transposed, and in fp8_depth
// order.
template <typename T, int kDim, int kKeys, int kStages, bool kTakeTurns = true>
struct Flash {
  static constexpr bool kIsFp8 = sizeof(T) == 1;
  using Scores = float[kKeys / 2];
  using Sums = float[kDim / 2];

  struct Queries {
    Tile<T, 64, kDim> of_group[2];
  };

  Pipeline<Queries, 1> queries;
  Pipeline<Tile<T, kKeys, kDim>, kStages> keys;
  Pipeline<Tile<T, kIsFp8 ? kDim : kKeys, kIsFp8 ? kKeys : kDim>, kStages> values;

  // A job is 128 queries and the tiles that they attend to. Both roles go through the same jobs.
  struct Producer {
    Flash& flash;
    const TensorMap &q, &k, &v;
    unsigned jobs = 0, tiles = 0;

    // Group g gets the 64 queries from row `where[g].y` of matrix `where[g].x`. Tile j starts at key `first_key(j)`.
    template <typename FirstKey>
    __forceinline__ void feed(const int2 (&where)[2], int matrix, int count, FirstKey first_key) {
      const auto feed_values = [&](int j) {
        flash.values.produce(tiles + j, v, matrix, kIsFp8 ? 0 : first_key(j), kIsFp8 ? first_key(j) : 0);
      };
      flash.keys.produce(tiles, k, matrix, first_key(0));
      flash.queries.produce(jobs++, [&](Queries& slot, Barrier& barrier) {
        for (int g = 0; g < 2; ++g) load_tile(slot.of_group[g], barrier, q, where[g].x, where[g].y);
      });
#pragma unroll 1
      for (int j = 1; j < count; ++j) {
        flash.keys.produce(tiles + j, k, matrix, first_key(j));
        feed_values(j - 1);
      }
      feed_values(count - 1);
      tiles += count;
    }
  };

  struct Consumer {
    Flash& flash;
    int group;
    unsigned jobs = 0, tiles = 0;

    __forceinline__ void wait_for_turn() const {
      if (kTakeTurns) barrier_sync(1 + group, 256);
    }
    __forceinline__ void pass_turn() const {
      if (kTakeTurns) barrier_arrive(2 - group, 256);
    }

    // Leaves the group's result in `out`. `prepare(j, scores)` masks the scores of tile j and returns its TileScales.
    template <typename Prepare>
    __forceinline__ void attend(Sums& out, int count, Prepare prepare) {
      OnlineSoftmax<kIsFp8 ? 8 : 0, kIsFp8> softmax;
      Scores scores;
      Fragments<T, kKeys> weights;
      const auto& mine = flash.queries.wait(jobs).of_group[group];
      const auto start_scores = [&](int j) {
        const auto& tile = flash.keys.wait(tiles + j);
        wait_for_turn();
        start_product_transposed(scores, mine, tile, false);
      };
      const auto start_values = [&](int j) {
        detail::start_product<!kIsFp8>(out, weights, flash.values.wait(tiles + j), j > 0);
      };

#if !defined(HONE_EMULATOR) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1209
      // The first product overwrites these. But while they are undefined, this ptxas serialises all products (C7515).
#pragma unroll
      for (float& sum : out) sum = 0;
#endif
      start_scores(0);
      pass_turn();
      wait_for_products<0>(scores);
      flash.keys.release(tiles);
      TileScales scales = prepare(0, scores);
      softmax.update(scores, scales.scores);
      weights = as_operand<T>(scores);
#pragma unroll 1
      for (int j = 1; j < count; ++j) {
        start_scores(j);
        start_values(j - 1);
        pass_turn();
        wait_for_products<1>(scores);
        flash.keys.release(tiles + j);
        const float unit = scales.values;  // of `out`
        scales = prepare(j, scores);
        const float2 factors = softmax.update(scores, scales.scores);
        // This tile has long been here. Without the branch in the wait, ptxas moves the next wait above the softmax.
        detail::pin(scores);
        flash.values.wait(tiles + j - 1);
        wait_for_products<0>(out);
        flash.values.release(tiles + j - 1);
        weights = as_operand<T>(scores);
        kIsFp8 ? rescale_rows(out, factors, __fdividef(unit, scales.values)) : scale_rows(out, factors);
      }
      flash.queries.release(jobs++);
      start_values(count - 1);
      const float2 inverses = softmax.inverse_totals();
      wait_for_products<0>(out);
      flash.values.release(tiles + count - 1);
      scale_rows(out, inverses, scales.values);
      tiles += count;
    }
  };

  // The whole of a kernel of kFlashThreads threads, with sizeof(Flash) bytes of dynamic shared memory.
  template <typename Produce, typename Consume>
  static __forceinline__ void run(const TensorMap& q, const TensorMap& k, const TensorMap& v, Produce produce,
                                  Consume consume) {
    Flash& flash = *dynamic_shared<Flash>();
    if (threadIdx.x == 0) flash.queries.init(8), flash.keys.init(8), flash.values.init(8);
    __syncthreads();
    if (const int group = warpgroup() - 1; group < 0) {
      shrink_registers<24>();
      Producer producer{flash, q, k, v};
      if (threadIdx.x == 0) produce(producer);
    } else {
      grow_registers<240>();
      Consumer consumer{flash, group};
      if (group == 1) consumer.pass_turn();
      consume(consumer);
    }
  }
};

// Calls visit(head, first_query) for this block's share of the tiles of 128 queries. Under a causal mask, a tile comes
// with its mirror image, so that every turn costs the same.
template <bool kCausal, typename Visit>
__forceinline__ void for_each_query_tile(int heads, int sequence, Visit visit) {
  const int tiles = ceil_div(sequence, 128), turns = kCausal ? ceil_div(tiles, 2) : tiles;
#pragma unroll 1
  for (int turn = blockIdx.x; turn < heads * turns; turn += gridDim.x) {
    const int tile = turn % turns, mirror = tiles - 1 - tile;
#pragma unroll 1
    for (int side = kCausal && mirror != tile; side >= 0; --side) visit(turn / turns, 128 * (side ? mirror : tile));
  }
}

}  // namespace hone
