// Applies the earlier panels to a strip C that is held in registers: C -= V W, where W = T' V' C.
//
// All three products are transposed, so that the result of each is the left operand of the next. A warp needs only its
// own rows of V, and fetches the next panel's as soon as it has room for them.
#pragma once

#include "strips/exchange.cuh"
#include "strips/inbox.cuh"

enum class Precision {
  none,     // the strip is left out
  half,     // products of 11 bits, for a third of the work and half of the traffic
  split,    // products of 22 bits
  rounded,  // the same, but each tile's are summed apart and added in FP32: tensor cores cut every sum short
  fine,     // the same, with the product of the low halves too, and the small products apart from the large
};

// C'V in the lanes of a warp: [pair of columns][16 reflectors][8 reflectors].
using Products = float[2][2][2][4];

// One part of -W', as 8 x 8 matrices of halves: [pair of columns][16 reflectors][8 reflectors][column of the pair].
struct SharedWeights {
  alignas(16) uint32_t words[2][2][2][2][32];

  __forceinline__ void put(int share, const Piece& halves) {
#pragma unroll
    for (int i = 0; i < 4; ++i) words[share >> 1][i / 2][i % 2][share & 1][lane()] = halves[i];
  }

  // As a left operand.
  __forceinline__ Piece get(int pair, int half) const {
    return load_matrices<false>(reinterpret_cast<const Piece*>(words[pair][half]) + lane());
  }
};

template <int kWarps>
struct ReflectMemory {
  SharedShare partial[kWarps][kShares];  // each warp's part of C'V
  PackedTiles<2> t[2];                   // panels alternate
  SharedWeights high, low;
};

// What a strip carries from one call of reflect() to the next.
struct Progress {
  int panel = 0;       // the first that is not yet applied
  unsigned round = 0;  // of the team's exchange
};

// sum += a[0] b[0] + a[1] b[1] + ..., for tiles of 16 x 16.
template <Precision kPrecision>
__forceinline__ void multiply_add(float (&sum)[2][4], const Halves* a, const Halves* b, int terms) {
  if constexpr (kPrecision == Precision::rounded || kPrecision == Precision::fine) {
    // Each instruction cuts the sum so far, so the largest products come last: those of the first reflectors.
    constexpr bool kFine = kPrecision == Precision::fine;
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
    for (int i = 0; i < 8; ++i)
      sum[i / 4][i % 4] += kFine ? large[i / 4][i % 4] + small[i / 4][i % 4] : small[i / 4][i % 4];
  } else {
#pragma unroll
    for (int i = 0; i < terms; ++i) mma<kPrecision == Precision::split>(sum, a[i], b[i]);
  }
}

// What the squares of this lane's weights may sum to over all panels, if `norm` limits the 2-norm of W in the column
// with this lane's number. The four lanes that hold a column of W get equal parts.
__forceinline__ float allowance_for(float norm) {
  return __shfl_sync(kFullWarp, norm * norm * (kPackedScale * kPackedScale / 4), warp() % kShares, kShares);
}

// A share of C'V times T. Both are split at any precision, since the product may cancel, which the allowance would not
// notice. The share has only eight rows, so its low halves ride in the other eight.
__forceinline__ Share times_t(const Share& sums, const Halves (&t)[2][2]) {
  const Halves halves = sums.split(1 / kPackedScale);
  Share weights;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    float small[2][4] = {}, large[2][4] = {};
#pragma unroll
    for (int k = 1; k >= 0; --k) {  // each instruction cuts the sum so far, so the largest products come last
      const Halves left = {{halves.high[2 * k], halves.low[2 * k], halves.high[2 * k + 1], halves.low[2 * k + 1]}};
      mma<false>(large, left, t[k][half]);
      mma<false>(small, left, {t[k][half].low});
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int b = i / 2, e = i % 2;
      weights.halves[half][i] = large[b][e] + (large[b][2 + e] + (small[b][e] + small[b][2 + e]));
    }
  }
  return weights;
}

// Sums C'V over the team and multiplies by T. At 11 bits, the whole team gets false once a column's weights pass their
// allowance. The warps without a share call meanwhile().
template <typename Team, bool kSplit, typename Meanwhile>
__forceinline__ bool make_weights(const Products& mine, const PackedTiles<2>& packed_t, float& allowance,
                                  ReflectMemory<Team::kWarps>& memory, Exchange<Team::kBlocks>& exchange,
                                  unsigned round, int own_warp, Meanwhile meanwhile) {
#pragma unroll
  for (int share = 0; share < kShares; ++share) {
    Share part;
#pragma unroll
    for (int i = 0; i < 8; ++i) part.halves[i / 4][i % 4] = mine[share / 2][i / 4][i / 2 % 2][share % 2 * 2 + i % 2];
    memory.partial[own_warp][share].put(part);
  }
  __syncthreads();

  if (own_warp < kShares) {
    Halves t[2][2];
#pragma unroll
    for (int i = 0; i < 4; ++i) t[i / 2][i % 2] = load_halves<true, true, 2>(&packed_t.high[i / 2][i % 2][lane()]);
    const Share sums = sum_shares<Team::kWarps>([&](int other) { return memory.partial[other][own_warp].get(); });
    const Share weights = times_t(exchange.sum(round, own_warp, sums), t);
    const Halves halves = weights.split(-1 / (kPackedScale * kPackedScale));
    memory.high.put(own_warp, halves.high);
    if (kSplit) memory.low.put(own_warp, halves.low);
    const auto weight = [&](int i) { return weights.halves[i / 4][i % 4]; };
    if (!kSplit) allowance -= pairwise_dot<8>(weight, weight);
  } else {
    exchange.stand_by();
    meanwhile();
  }
  if (!kSplit) return !__syncthreads_or(allowance < 0);
  __syncthreads();
  return true;
}

// Applies the panels up to `panels`. At 11 bits, it stops short of one whose weights would pass the `allowance`.
template <typename Team, Precision kPrecision>
__forceinline__ void reflect(RegisterTile (&strip)[Team::kSlots], Progress& progress, int panels,
                             Mailbox<Team>& mailbox, PackedTiles<Team::kSlots>& slots,
                             ReflectMemory<Team::kWarps>& memory, Exchange<Team::kBlocks>& exchange,
                             BulkCopier* copiers, float allowance = 0) {
  constexpr int kSlots = Team::kSlots;
  constexpr bool kSplit = kPrecision != Precision::half;
  Inbox<Team, kSplit> inbox(slots);
  const int own_warp = uniform(warp()), first = progress.panel;
  BulkCopier& copier = copiers[own_warp];
  const auto fetch_t = [&](int panel) {
    if (own_warp >= Team::kWarps - 2) memory.t[panel & 1].fetch(own_warp & 1, mailbox.t(panel));
  };
  const auto fetch_whole = [&](int panel) {
    fetch_t(panel);
    if constexpr (kSplit) {
      const Piece* source = inbox.source(mailbox, panel);
      const Slots low = mailbox.low_slots(panel);
#pragma unroll
      for (int slot = kSlots - 1; slot >= 0; --slot) inbox.fetch(slot, source, low), commit_copies();
    } else {
      commit_copies();
      inbox.fetch_high(copier, mailbox.v(panel), mailbox.slots(panel).first);
    }
  };

  bool fetched = false;
  for (int& panel = progress.panel; panel < panels; ++panel) {
    const int top = mailbox.slots(panel).first;
    if (!fetched) mailbox.wait(panel), fetch_whole(panel);
    inbox.turn();

    // At 11 bits, a warp that will be idle while the weights are made puts this off until then.
    const auto look_ahead = [&] {
      fetched = panel + 1 < panels && mailbox.has(panel + 1);
      if (!kSplit && fetched) fetch_whole(panel + 1);
    };
    if constexpr (!kSplit) {
      wait_for_copies();
      copier.wait(panel - first);
      __syncwarp();
    }
    if (kSplit || own_warp < kShares) look_ahead();

    Products products = {};
    inbox.template each<true>(top, [&](int slot, const Halves(&v)[2]) {
#pragma unroll
      for (int pair = 0; pair < 2; ++pair) {
        const Halves columns = split_halves(strip[slot].sums[pair][0], strip[slot].sums[pair][1]);
        multiply_add<kPrecision>(products[pair][0], &columns, &v[0], 1);
        multiply_add<kPrecision>(products[pair][1], &columns, &v[1], 1);
      }
    });
    if (kSplit) wait_for_copies();
    const auto meanwhile = [&] {
      if (!kSplit) look_ahead();
    };
    const bool allowed = make_weights<Team, kSplit>(products, memory.t[panel & 1], allowance, memory, exchange,
                                                    progress.round++, own_warp, meanwhile);
    Halves weights[2][2];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      weights[i / 2][i % 2] = {memory.high.get(i / 2, i % 2), kSplit ? memory.low.get(i / 2, i % 2) : Piece{}};
    }
    if (!kSplit && __any_sync(kFullWarp, !allowed)) {
      wait_for_copies();
      if (fetched) copier.wait(panel + 1 - first);
      __syncwarp();
      return;
    }

    const bool refills = kSplit && fetched;
    const Piece* next = kSplit ? inbox.source(mailbox, panel + 1) : nullptr;
    if (refills) fetch_t(panel + 1);
    const Slots next_low = refills ? mailbox.low_slots(panel + 1) : Slots{};
    inbox.template each<false>(top, [&](int slot, const Halves(&v)[2]) {
      if (kSplit) __syncwarp();
      if (refills) inbox.fetch(slot, next, next_low), commit_copies();
      multiply_add<kPrecision>(strip[slot].sums[0], weights[0], v, 2);
      multiply_add<kPrecision>(strip[slot].sums[1], weights[1], v, 2);
    });
#pragma unroll 1
    for (int slot = 0; refills && slot < top; ++slot) commit_copies();
    __syncwarp();
  }
}
