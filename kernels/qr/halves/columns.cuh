// The two working warpgroups, which hold a block of columns in registers from its input to its last reflection.
#pragma once

#include "halves/eliminate.cuh"
#include "halves/guard.cuh"
#include "halves/panel.cuh"

constexpr int kOwnTiles = kBlocks / 2;

// Before this block of columns, the latest reflectors are not ready in time for their dots to join the update before.
constexpr int kFirstUnhurried = 4;

// The scale that takes the largest entry of the matrix's first tile near 8. If the rest is much larger, or this is
// zero, the measures will show it.
__forceinline__ void guess_scale(Shared& shared, const float* a) {
  const auto x = load<16>(a + threadIdx.x / 4 * kN + threadIdx.x % 4 * 16);
  float largest = 0;
#pragma unroll
  for (int i = 0; i < 16; ++i) largest = fmaxf(largest, fabsf(x[i]));
  largest = warp_reduce(largest, Max());
  if (threadIdx.x % 32 == 0) shared.largest[threadIdx.x / 32] = largest;
  barrier_sync(kAllWorkers, kWorkers);
  largest = warp_reduce<8>(shared.largest[threadIdx.x % 8], Max());
  if (threadIdx.x == 0) shared.power = largest > 0 ? normalizer<3>(largest) : PowerOfTwo{1, 1};
  barrier_sync(kAllWorkers, kWorkers);
}

// The sum of a lane's magnitudes in one of its two rows of a fragment.
__forceinline__ float magnitude(const Fragment& fragment, int c) {
  __half2 sum = __habs2(as_halves(fragment.steps[0][c]));
#pragma unroll
  for (int e = 2 + c; e < 16; e += 2) sum = __hadd2(sum, __habs2(as_halves(fragment.steps[e / 4][e % 4])));
  return __low2float(sum) + __high2float(sum);
}

__forceinline__ void widen_fragment(float (&sums)[32], const Fragment& fragment) {
#pragma unroll
  for (int e = 0; e < 16; ++e) {
    const float2 pair = unpack_halves(fragment.steps[e / 4][e % 4]);
    sums[2 * e] = pair.x, sums[2 * e + 1] = pair.y;
  }
}

// Two sums in one register, in BF16. They get at most 17 terms each, so they are right to a few percent.
struct Tally {
  uint32_t word = 0;

  __forceinline__ Vector<float, 2> sums() const {
    return {__uint_as_float(word << 16), __uint_as_float(word & 0xffff0000)};
  }
  __forceinline__ void add(float left, float right) { word = pack<Bf16>(sums()[0] + left, sums()[1] + right); }
};

// A warpgroup's half of a block of columns C, transposed: every other tile from the bottom up, and in each lane parts
// of two neighbouring columns.
struct Columns {
  Shared& shared;
  const int group = warpgroup();
  Place head;
  unsigned reflections = 0;  // so far, in all blocks of columns
  Fragment tiles[kOwnTiles];
  Tally weight_sizes, weight_squares, dot_sizes;  // the lane's shares of its columns' Measures

  // The first of the lane's two, in the block.
  static __forceinline__ unsigned column_of(unsigned thread) { return thread % 128 / 4 * 2; }

  // Adds up the shares of a column's four lanes.
  __forceinline__ void report(Vector<float, 2> shares, float (&to)[2][kN], int j) const {
    const Vector<float, 2> totals{warp_reduce<4>(shares[0]), warp_reduce<4>(shares[1])};
    const unsigned thread = thread_index();
    if (thread % 4 == 0) store(&to[group][j * kWidth + column_of(thread)], totals);
  }

  __forceinline__ void read_input(int j, Measures& measures) {
    HONE_PHASE("input");
    const float scale = shared.power.scale;
    const unsigned thread = thread_index(), row = thread % 4 * 2, column = column_of(thread), piece = column % 32 / 4;
    Vector<float, 2> norms = {};
    Place place = head + warp_index() / 2;
#pragma unroll
    for (int i = 0; i < kOwnTiles; ++i, place = place + 4) {
      HalfTile& slot = shared.wait(place);
      const float* even = reinterpret_cast<float*>(piece_of(slot, row, piece)) + column % 4;
      const float* odd = reinterpret_cast<float*>(piece_of(slot, row + 1, piece)) + column % 4;
#pragma unroll
      for (int e = 0; e < 16; e += 2) {
        const auto x = load<2>(even + e * 128), y = load<2>(odd + e * 128);
#pragma unroll
        for (int c = 0; c < 2; ++c) tiles[i].steps[e / 4][e % 4 + c] = pack_halves(x[c] * scale, y[c] * scale);
      }
      show_to_async_units();  // or the slot's next copy could overtake these loads
      __syncwarp();
      shared.release<2>(place);
#pragma unroll
      for (int c = 0; c < 2; ++c) norms[c] += magnitude(tiles[i], c);
    }
    head = head + kInputSlots / 2 + kInputSlots / 2;
    report(norms, measures.input, j);
    weight_sizes = weight_squares = dot_sizes = {};
    barrier_sync(kAllWorkers, kWorkers);  // so that no warp waits for a slot a lap early
  }

  // wgmma cannot name the first 24 registers, and the others are a few too few. So one step of the last tile is used
  // through a copy that the compiler cannot see through.
  __forceinline__ void add_dots(float (&dots)[32], int i, Place place) {
    if (i < kOwnTiles - 1) return start_product_transposed(dots, tiles[i], shared.at(place), i > 0);
    Fragment copy = tiles[i];
#pragma unroll
    for (uint32_t& word : copy.steps[3]) word ^= place.lap >> 31;
    start_product_transposed(dots, copy, shared.at(place), true);
    wait_for_products<0>(dots);
  }

  // This warpgroup's share of C'V, for the `count` tiles of V at the head of the ring.
  __forceinline__ void take_dots(float (&dots)[32], int count) {
    HONE_PHASE("dots");
    clear(dots);
    Place place = head + group;
#pragma unroll
    for (int i = 0; i < kOwnTiles; ++i, place = place + 2) {
      if (2 * i + group >= count) break;
      shared.wait(place);
      add_dots(dots, i, place);
    }
    wait_for_products<0>(dots);
  }

  // Passes the share for reflection n to the other warpgroup. Each thread writes where it last read.
  __forceinline__ void share_dots(const float (&dots)[32], unsigned n) {
    const Fragment own = as_operand<Fp16>(dots);
    const unsigned thread = thread_index() % 128;
#pragma unroll
    for (int s = 0; s < 4; ++s) {
      const auto& words = own.steps[s];
      shared.partial[(group ^ n) % 2][s][thread] = {words[0], words[1], words[2], words[3]};
    }
    barrier_arrive(kDotsReady + 2 * group + n % 2, kWorkers);
  }

  // -C'V T, from both warpgroups' shares of C'V. T's diagonal is mostly near 1, so T - I loses less in FP16. Both
  // parts of T must meet the same rounded shares, because they cancel where the reflectors are nearly parallel.
  __forceinline__ Fragment make_weights(float (&dots)[32], int count) {
    HONE_PHASE("weights");
    wait_for_products<0>(dots);  // so that they are rounded anew: there is no room to keep share_dots' copy
    Fragment own = as_operand<Fp16>(dots);
    const unsigned thread = thread_index() % 128;
    HalfTile& triangle = shared.wait(head + count);
    float(&sums)[32] = dots;
    widen_fragment(sums, own);
    barrier_sync(kDotsReady + 2 * (group ^ 1) + reflections % 2, kWorkers);
    Fragment other;
#pragma unroll
    for (int s = 0; s < 4; ++s) {
      const Words words = shared.partial[(group ^ reflections ^ 1) % 2][s][thread];
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        const float2 pair = unpack_halves(other.steps[s][e] = words[e]);
        sums[8 * s + 2 * e] += pair.x, sums[8 * s + 2 * e + 1] += pair.y;
      }
    }
    start_product(sums, own, triangle, true);
    start_product(sums, other, triangle, true);
    dot_sizes.add(magnitude(own, 0), magnitude(own, 1));
    wait_for_products<0>(sums);
    shared.release<8>(head + count);
    Fragment weights = as_operand<Fp16>(sums);
#pragma unroll
    for (int e = 0; e < 16; ++e) weights.steps[e / 4][e % 4] ^= 0x80008000;
    if (group == 1) {  // which never has more tiles
      float squares[2] = {};
#pragma unroll
      for (int e = 0; e < 32; ++e) squares[e / 2 % 2] += sums[e] * sums[e];
      weight_squares.add(squares[0], squares[1]);
      weight_sizes.add(magnitude(weights, 0), magnitude(weights, 1));
    }
    return weights;
  }

  // Returns when the writers have no tile left in shared.r.
  __forceinline__ void wait_for_writers() { shared.r_empty[(reflections + 1) % 2].wait((reflections + 3) / 2); }

  __forceinline__ void hand_to_writers(const float (&sums)[32]) {
    HONE_PHASE("hand over r");
    const unsigned thread = thread_index();
    float* to = &shared.r[thread % 4 * 2][column_of(thread)];
    wait_for_writers();
#pragma unroll
    for (int e = 0; e < 16; ++e) {
      store<2>(to + (e / 2 * 8 + e % 2) * kStride, {sums[e / 2 * 4 + e % 2], sums[e / 2 * 4 + e % 2 + 2]});
    }
    shared.r_full.arrive();
  }

  // C += V weights', which finishes the top tile. With `look_ahead` each other tile goes straight on to the next
  // block's dots, which are passed on. The top tile comes after that, so that it and the weights
  // are done while the other warpgroup keeps the tensor cores busy.
  __forceinline__ void update(Fragment weights, int count, bool look_ahead, float (&dots)[32]) {
    HONE_PHASE("update");
    Place place = head + group, next = place + (count + 1);
    const int below = count - 1 - group;  // tile i is below the top if 2i is less
    float sums[32];
#pragma unroll
    for (int i = 0; i < kOwnTiles; ++i, place = place + 2, next = next + 2) {
      widen_fragment(sums, tiles[i]);
      if (2 * i >= below) break;
      start_product(sums, weights, shared.at(place), true);
      if (look_ahead) shared.wait(next);
      wait_for_products<0>(sums);
      shared.release<4>(place);
      tiles[i] = as_operand<Fp16>(sums);
      if (look_ahead) add_dots(dots, i, next);
      if (i == kOwnTiles - 1) clear(sums);  // no top tile can follow, which frees these registers for add_dots
    }
    wait_for_products<0>(dots);
    if (look_ahead) share_dots(dots, reflections + 1);
    if (below % 2 == 0) {
      start_product(sums, weights, shared.at(place), true);
      wait_for_products<0>(sums);
      shared.release<4>(place);
      hand_to_writers(sums);
    }
    head = head + (count + 1);
    ++reflections;
  }

  // Leaves reflector block j at the head of the ring, as if it had been fetched.
  __forceinline__ void factor(int j, float* tau) {
    const int count = kBlocks - j;
    HONE_PHASE("spill panel");
#pragma unroll
    for (int i = 0; i < kOwnTiles; ++i) {
      if (2 * i + group >= count) break;
      store_fragment<true>(shared.wait(head + (2 * i + group)), tiles[i]);
    }
    show_to_async_units();
    barrier_sync(kAllWorkers, kWorkers);

    HONE_PHASE("eliminate");
    float sums[32];
    if (group == 0) {
      make_gram(shared, sums, head, count);
      store_gram(shared.gram, sums);
      factor_gram(shared, sums, count);
    } else {
      load_transposed(sums, shared.at(head + (count - 1)));
      wait_for_writers();
      factor_top(shared, sums, j / 2);
    }
    barrier_sync(kAllWorkers, kWorkers);

    HONE_PHASE("vectors");
    make_vectors(shared, group, head, count);
    barrier_sync(kVectorsReady, kWorkers + kWriters + 32);
    if (group == 0) {
      make_gram(shared, sums, head, count);
      store_gram(shared.overlaps, sums);
      barrier_arrive(kOverlapsReady, kWorkers);
    } else {
      HONE_PHASE("triangle");
      barrier_sync(kOverlapsReady, kWorkers);
      make_triangle(shared, shared.wait(head + count), tau + j * kWidth);
      barrier_arrive(kTriangleReady, 128 + 32);
    }
  }

  // Applies reflector blocks 0 to j, of which the last is made on the way.
  __forceinline__ void reflect(int j, float* tau) {
    float dots[32];
    bool has_dots = false;
#pragma unroll 1
    for (int k = 0; k <= j; ++k) {
      const int count = kBlocks - k;
      if (!has_dots) {
        if (k == j) factor(j, tau);
        take_dots(dots, count);
        share_dots(dots, reflections);
      }
      has_dots = k + 1 < (j < kFirstUnhurried ? j - 1 : j);
      const Fragment weights = make_weights(dots, count);
      update(weights, count, has_dots, dots);
    }
  }

  // Counts what the panel's own reflectors left in the tiles below the diagonal.
  __forceinline__ void finish(int j, Measures& measures) {
    HONE_PHASE("finish");
    Vector<float, 2> leftover = {};
#pragma unroll
    for (int i = 0; i < kOwnTiles; ++i) {
      if (2 * i + group >= kBlocks - 1 - j) break;
#pragma unroll
      for (int c = 0; c < 2; ++c) leftover[c] += magnitude(tiles[i], c);
    }
    report(leftover, measures.leftover, j);
    report(dot_sizes.sums(), measures.dots, j);
    report(weight_sizes.sums(), measures.weights, j);
    report(weight_squares.sums(), measures.weight_squares, j);
  }
};
