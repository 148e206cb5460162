// Applies the earlier panels to a strip C that is held in registers, in the strict tier: C -= V W, where W = T' V' C.
//
// All products are transposed as in reflect.cuh, and have 22 bits. Tensor cores cut every sum short, so a small product
// never joins a large sum there, and no product joins C there.
//
// Other instructions hardly overlap with the products, so there are few: a tile of V arrives by one bulk copy, and the
// tensor cores also find the low halves of C.
#pragma once

#include "strips/weights.cuh"

// How C'V is summed over a warp's tiles. The tier's bound is tighter for smaller matrices.
enum class Summing {
  fine,     // as `by_tile`, with the product of the low halves too, and the small products apart from the large
  by_tile,  // each tile's products are summed apart and added in FP32
  by_warp,  // the large products are summed over the warp's few tiles, and so are the small ones
};

template <typename Team, bool kUnbiased = false>
constexpr Summing kSummingOf = Team::kSeats * Team::kSlots * kTileRows <= 256                 ? Summing::fine
                               : Team::kSeats * Team::kSlots * kTileRows <= 1024 || kUnbiased ? Summing::by_tile
                                                                                              : Summing::by_warp;

// The share of V W that the cuts in its three products take on average, as measured on normal entries. A column that
// falls short of its mirror image shrinks. A gain would restore its norm, but not its angles with the other columns.
// Summing `by_warp` would lose more, and by an amount that depends on how many tiles of V are zero.
constexpr float kExpectedLoss = 1.16f * FLT_EPSILON;

// A warp's slots, each with its own copier. A slot is refilled as soon as it is read for the last time.
template <typename Team>
class TileRing {
 public:
  using Tiles = PackedTiles<Team::kSlots>;

  __forceinline__ TileRing(Tiles& slots, BulkCopier* copiers) : slots_(slots), copiers_(copiers) {}

  __forceinline__ void fetch_if(bool wanted, int slot, Tiles& from) const {
    copiers_[slot].start_if(wanted, slots_.high(slot)[0], from.high(slot)[0], 2 * kTilePieces);
  }

  __forceinline__ void wait(int slot, int copy) const { copiers_[slot].wait(copy); }

  // v[half] is the right operand for 16 of the tile's columns: with kDown in a sum over its rows, and else in a sum
  // over those columns.
  template <bool kDown>
  __forceinline__ void read(int slot, Halves (&v)[2]) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      v[half] = Tiles::template load_halves<kDown, true>(&slots_.high(slot)[half][kDown ? lane() : piece_across()]);
    }
  }

 private:
  Tiles& slots_;
  BulkCopier* copiers_;
};

// What 16 x 8 sums lost when they were rounded to `top` and `bottom`. It is those times minus the identity, plus the
// sums. That is exact, and takes the place of four conversions and four subtractions.
__forceinline__ Vector<float, 4> rest_of(const float (&sums)[4], uint32_t top, uint32_t bottom) {
  const uint32_t minus_identity = lane() / 8 != lane() % 4 ? 0 : lane() & 4 ? 0xbc000000 : 0x0000bc00;
  Vector<float, 4> rest = {sums[0], sums[1], sums[2], sums[3]};
#ifdef HONE_EMULATOR
  mma_f16(rest.values, {top, bottom, 0, 0}, minus_identity, 0);
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%7,%8,%9,%10};"
      : "=f"(rest[0]), "=f"(rest[1]), "=f"(rest[2]), "=f"(rest[3])
      : "r"(top), "r"(bottom), "r"(minus_identity), "f"(sums[0]), "f"(sums[1]), "f"(sums[2]), "f"(sums[3]));
#endif
  return rest;
}

// The same as split_halves(sums[0], sums[1]), for a whole warp.
__forceinline__ Halves split_by_product(const float (&sums)[2][4]) {
  Halves halves;
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    const float(&x)[4] = sums[i / 2];
    halves.high[i] = pack_halves(x[0], x[1]), halves.high[i + 1] = pack_halves(x[2], x[3]);
    const Vector<float, 4> rest = rest_of(x, halves.high[i], halves.high[i + 1]);
    halves.low[i] = pack_halves(rest[0], rest[1]), halves.low[i + 1] = pack_halves(rest[2], rest[3]);
  }
  return halves;
}

// sum += a[0] b[0] + a[1] b[1] + ..., for tiles of 16 x 16. The products are summed apart and added in FP32.
template <bool kFine>
__forceinline__ void multiply_add(float (&sum)[2][4], const Halves* a, const Halves* b, int terms) {
  // Each instruction cuts the sum so far, so the largest products come last: those of the first reflectors.
  float small[2][4] = {}, large[2][4] = {};
#pragma unroll
  for (int i = 0; i < terms; ++i) {
    if (kFine) mma<false>(small, {a[i].low}, {b[i].low});
    mma<false>(small, {a[i].low}, b[i]);
    mma<false>(small, a[i], {b[i].low});
  }
#pragma unroll
  for (int i = terms - 1; i >= 0; --i) mma<false>(kFine ? large : small, a[i], b[i]);
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    sum[i / 4][i % 4] += kFine ? large[i / 4][i % 4] + small[i / 4][i % 4] : small[i / 4][i % 4];
  }
}

// Adds this warp's part of C'V, from the slots from `top` on, to a `total` of zeros. copy(slot) counts its copies.
template <typename Team, Summing kSumming, typename Copy>
__forceinline__ void sum_products(Products& total, RegisterTile (&strip)[Team::kSlots], const TileRing<Team>& ring,
                                  int top, Copy copy) {
  Products small = {};
#pragma unroll
  for (int slot = Team::kSlots - 1; slot >= 0; --slot) {
    if (slot < top) break;
    ring.wait(slot, copy(slot));
    Halves v[2];
    ring.template read<true>(slot, v);
    const Halves c[2] = {split_by_product(strip[slot].sums[0]), split_by_product(strip[slot].sums[1])};
    if constexpr (kSumming == Summing::by_warp) {
#pragma unroll
      for (int i = 0; i < 4; ++i) mma<false>(small[i / 2][i % 2], c[i / 2], {v[i % 2].low});
#pragma unroll
      for (int i = 0; i < 4; ++i) mma<false>(total[i / 2][i % 2], c[i / 2], v[i % 2]);
#pragma unroll
      for (int i = 0; i < 4; ++i) mma<false>(small[i / 2][i % 2], {c[i / 2].low}, v[i % 2]);
    } else {
#pragma unroll
      for (int i = 0; i < 4; ++i) multiply_add<kSumming == Summing::fine>(total[i / 2][i % 2], &c[i / 2], &v[i % 2], 1);
    }
  }
  if constexpr (kSumming == Summing::by_warp) {
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      total[i / 16][i / 8 % 2][i / 4 % 2][i % 4] += small[i / 16][i / 8 % 2][i / 4 % 2][i % 4];
    }
  }
}

// C -= V W in the slots from `top` on. `v` has the last slot's tile. Calls done(slot) once a slot has been read.
template <typename Team, typename Done>
__forceinline__ void subtract_products(RegisterTile (&strip)[Team::kSlots], const TileRing<Team>& ring,
                                       Halves (&v)[Team::kSlots][2], const ReflectMemory<Team::kWarps>& memory, int top,
                                       Done done) {
  if (top >= Team::kSlots) return;
  Halves weights[2][2];
#pragma unroll
  for (int i = 0; i < 4; ++i) weights[i % 2][i / 2] = {memory.high.get(i % 2, i / 2), memory.low.get(i % 2, i / 2)};
#pragma unroll
  for (int slot = Team::kSlots - 1; slot >= 0; --slot) {
    if (slot < top) break;
    if (slot > 0) ring.template read<false>(slot - 1, v[slot - 1]);
#pragma unroll
    for (int pair = 0; pair < 2; ++pair) {
      multiply_add<kSummingOf<Team> == Summing::fine>(strip[slot].sums[pair], weights[pair], v[slot], 2);
    }
    done(slot);
  }
}

// Applies the panels from `first` on, and stops short of `end`. To go backwards, all of them must have been posted.
// With kUnbiased, the weights make up for kExpectedLoss. refine(products, ring) may add to a warp's part of C'V.
template <typename Team, bool kUnbiased, Direction kDirection = Direction::forwards, typename Refine>
__forceinline__ void reflect_strictly(RegisterTile (&strip)[Team::kSlots], int first, int end, Mailbox<Team>& mailbox,
                                      ReflectMemory<Team::kWarps>& memory, Exchange<Team::kBlocks>& exchange,
                                      BulkCopier* copiers, Refine refine) {
  constexpr bool kForwards = kDirection == Direction::forwards;
  constexpr int kSlots = Team::kSlots, kStep = kForwards ? 1 : -1;
  const int own_warp = uniform(warp());
  const bool scouts = own_warp == Team::kWarps - 1;  // while the weights are made, it looks for the next panel's T
  const TileRing<Team> ring(dynamic_shared<WarpSlots<kSlots>>()[own_warp].packed, copiers + own_warp * kSlots);
  const auto fetch_t = [&](int panel) {
    for (int tile = 0; tile < 2; ++tile) memory.t[panel & 1].fetch(tile, mailbox.t(panel));
    commit_copies();
  };

  bool fetched = false;
  unsigned parities = 0;  // of each slot's copies. Forwards, a slot is in use from the first round on
  for (int panel = first; kForwards ? panel < end : panel > end; panel += kStep) {
    const int top = mailbox.slots(panel).first, round = (panel - first) * kStep, following = panel + kStep;
    if (!fetched) {
      HONE_PHASE("await");
      if (kForwards) mailbox.wait(panel);
#pragma unroll
      for (int slot = kSlots - 1; slot >= 0; --slot) ring.fetch_if(slot >= top, slot, mailbox.v(panel));
      if (scouts) fetch_t(panel);
    }

    HONE_PHASE("project");
    Products products = {};
    const auto copy = [&](int slot) { return kForwards ? round : parities >> slot; };
    sum_products<Team, kSummingOf<Team, kUnbiased>>(products, strip, ring, top, copy);
    refine(products, ring);
    parities ^= ~0u << top;
    if (scouts) wait_for_copies();

    HONE_PHASE("weights");
    Halves v[kSlots][2];
    const auto read_first = [&] { ring.template read<false>(kSlots - 1, v[kSlots - 1]); };
    make_weights<Team, true, kDirection>(
        products, memory.t[panel & 1], memory, exchange, round, own_warp, read_first, [](const Share&) {}, read_first,
        kUnbiased ? kExpectedLoss : 0);
    const bool found = scouts && (kForwards ? following < end && mailbox.has(following) : following > end);
    if (found) fetch_t(following);
    fetched = uniform(__syncthreads_or(found));

    HONE_PHASE("update");
    const int next_top = fetched ? mailbox.slots(following).first : kSlots;
    auto& next = mailbox.v(following);
    subtract_products<Team>(strip, ring, v, memory, top,
                            [&](int slot) { ring.fetch_if(slot >= next_top, slot, next); });
    if (!kForwards && next_top < top) ring.fetch_if(true, next_top, next);
  }
}
