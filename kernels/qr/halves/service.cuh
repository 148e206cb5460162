// The third warpgroup, which moves data: one thread fills the ring, one sends new reflectors, and two warps write `h`.
#pragma once

#include "halves/copies.cuh"
#include "halves/guard.cuh"

constexpr int kKeptBlocks = 3;    // reflector blocks that L2 is asked to keep; the later ones only pass through
constexpr int kColdBlocks = 2;    // whose V is written late, so that the first fetches of code need not queue behind it
constexpr int kHeadStart = 4000;  // in ns, for the input of the first panel, which everything waits for

// Where the panel of block j, and then its reflectors, lie in the ring.
__forceinline__ Place place_of_panel(int j) {
  unsigned passed = 0;
#pragma unroll 1
  for (int i = j; i >= 0; i -= 2) passed += kInputSlots + first_tile_of(i == j ? i : i + 1);
  return {passed % kSlots};
}

// For each block of columns: the input, the earlier reflectors, and room for the new ones.
__forceinline__ void fill_ring(Shared& shared, int rank, const TensorMap& input, int matrix,
                               const HalfTile* reflectors) {
  if (rank == 1) __nanosleep(kHeadStart);
  Place place;
  const auto claim = [&]() -> Barrier& {
    if (place.lap > 0) shared.empty[place.slot].wait(place.lap - 1);
    return shared.full[place.slot];
  };
#pragma unroll 1
  for (int j = rank; j < kBlocks; j += 2) {
    const int previous = j < 2 ? 0 : kBlocks - (j - 2);  // tiles of V that the latest panel has in the ring
    const int beside = kSlots - (previous + 1);          // and the slots that it leaves free
#pragma unroll 1
    for (int i = 0; i < kInputSlots; ++i, place = place + 1) {
      if (i == beside && previous > 0) shared.sent.wait(j / 2 - 1);
      if (i >= beside && i < beside + previous) shared.written[i - beside].wait(j / 2 - 1);
      Barrier& full = claim();
      full.expect(sizeof(HalfTile));
      load_tile(reinterpret_cast<InputTile&>(shared.at(place)), full, input, matrix, (kBlocks - 1 - i / 2) * kWidth,
                j * kWidth + i % 2 * 32, Evict::first);
    }
    const HalfTile* from = reflectors;
#pragma unroll 1
    for (int k = 0; k < j; ++k) {
      const Evict policy = k < kKeptBlocks ? Evict::last : Evict::first;
      const auto fetch = [&] {
        Barrier& full = claim();
        full.expect(sizeof(HalfTile));
        load_bulk(&shared.at(place), from++, sizeof(HalfTile), full, policy);
        place = place + 1;
      };
      const bool is_new = k >= j - 2;
      if (is_new) acquire_sent_tiles(shared.published[k][0]);
#pragma unroll 1
      for (int i = k; i < kBlocks; ++i) fetch();
      if (is_new) acquire_sent_tiles(shared.published[k][1]);
      fetch();
    }
#pragma unroll 1
    for (int i = j; i <= kBlocks; ++i, place = place + 1) claim().arrive();
  }
}

// By one warp: stores each new reflector block for later columns.
__forceinline__ void send_reflectors(Shared& shared, int rank, HalfTile* reflectors) {
#pragma unroll 1
  for (int j = rank; j < kBlocks; j += 2) {
    const int count = kBlocks - j;
    const Place head = place_of_panel(j);
    const auto send = [&](int part, int from, int to) {
      if (j + 1 < kBlocks && is_elected()) {
#pragma unroll 1
        for (int i = from; i < to; ++i) {
          store_bulk(reflectors + first_tile_of(j) + i, &shared.at(head + i), sizeof(HalfTile));
        }
        release_sent_tiles(shared.published[j][part]);
      }
      __syncwarp();
    };
    barrier_sync(kVectorsReady, kWorkers + kWriters + 32);
    send(0, 0, count);
    barrier_sync(kTriangleReady, 128 + 32);
    send(1, count, count + 1);
    if (threadIdx.x % 32 == 0) shared.sent.arrive();
  }
}

// One of the two warps that write a block of columns to `h`. They measure what they write.
struct Writer {
  Shared& shared;
  const unsigned warp, lane = threadIdx.x % 32;
  unsigned tiles_of_r = 0;
  Vector<float, 4> errors, squares;  // of R, in four columns and every fourth row

  // What lies below the diagonal is error.
  __forceinline__ void write_r(float* to, bool on_diagonal) {
    const unsigned column = lane % 16 * 4, first = 2 * warp + lane / 16;
    shared.r_full.wait(tiles_of_r);
    const float unscale = shared.power.unscale;
    to += first * kN + column;
    if (on_diagonal) {
#pragma unroll 1
      for (unsigned row = first; row < kWidth; row += 4, to += 4 * kN) {
        const auto x = load<4>(&shared.r[row][column]);
#pragma unroll
        for (int c = 0; c < 4; ++c) {
          if (row <= column + c) to[c] = x[c] * unscale;
          errors[c] += fabsf(x[c]) * (row <= column + c ? kErrorOfOutput : 1), squares[c] += x[c] * x[c];
        }
      }
    } else {
#pragma unroll 4
      for (unsigned i = 0; i < kWidth; i += 4) {
        const auto x = load<4>(&shared.r[first + i][column]);
        store_output(to + i * kN, float4{x[0] * unscale, x[1] * unscale, x[2] * unscale, x[3] * unscale});
#pragma unroll
        for (int c = 0; c < 4; ++c) errors[c] += fabsf(x[c]) * kErrorOfOutput, squares[c] += x[c] * x[c];
      }
    }
    shared.r_empty[tiles_of_r++ % 2].arrive();
  }

  // A lane writes two columns, eight rows at a time, and adds their magnitudes to `sizes`.
  template <bool kOnDiagonal>
  __forceinline__ void write_vectors(HalfTile& tile, float* to, Vector<float, 2>& sizes) {
    const unsigned column = 2 * lane;
#pragma unroll 1
    for (unsigned piece = warp; piece < kWidth / 8; piece += 2) {
      const Words left = load<4>(piece_of(tile, column, piece)), right = load<4>(piece_of(tile, column + 1, piece));
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const unsigned row = 8 * piece + i;
        const float2 a = unpack_halves(left[i / 2]), b = unpack_halves(right[i / 2]);
        const float2 pair = i % 2 ? float2{a.y, b.y} : float2{a.x, b.x};
        float* own = to + (8 * piece * kN + column) + i * kN;
        sizes[0] += fabsf(pair.x), sizes[1] += fabsf(pair.y);
        if (!kOnDiagonal || row > column + 1) store_output(own, pair);
        if (kOnDiagonal && i % 2 == 1 && row == column + 1) *own = pair.x;
      }
    }
  }

  __forceinline__ void write_panel(int j, float* to, Measures& measures) {
    const int count = kBlocks - j;
    const Place head = place_of_panel(j);
    Vector<float, 2> sizes = {};
    barrier_sync(kVectorsReady, kWorkers + kWriters + 32);
    if (j < kColdBlocks) shared.r_full.wait(tiles_of_r);
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
      HalfTile& tile = shared.at(head + i);
      float* rows = to + (kBlocks - 1 - i) * kWidth * kN;
      i == count - 1 ? write_vectors<true>(tile, rows, sizes) : write_vectors<false>(tile, rows, sizes);
      shared.written[i].arrive();  // the stores have waited for the loads, so TMA cannot overtake those
    }
    store(&measures.vector[warp][j * kWidth + 2 * lane], sizes);
  }

  __forceinline__ void report(Vector<float, 4> shares, float (&to)[2][kN], int j) const {
#pragma unroll
    for (int c = 0; c < 4; ++c) shares[c] += __shfl_xor_sync(kFullWarp, shares[c], 16);
    if (lane < 16) store(&to[warp][j * kWidth + 4 * lane], shares);
  }

  __forceinline__ void run(int rank, float* h, Measures& measures) {
#pragma unroll 1
    for (int j = rank; j < kBlocks; j += 2) {
      errors = squares = {};
#pragma unroll 1
      for (int k = 0; k <= j; ++k) {
        if (k == j) write_panel(j, h + j * kWidth, measures);
        write_r(h + (k * kN + j) * kWidth, k == j);
      }
      report(errors, measures.output, j);
      report(squares, measures.squares, j);
    }
  }
};
