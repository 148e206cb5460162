// Applies the earlier panels to a strip C that is held in registers: C -= V W, where W = T' V' C.
//
// All three products are transposed, so that the result of each is the left operand of the next. A warp needs only its
// own rows of V, and fetches the next panel's as soon as it has room for them.
#pragma once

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
using ProductPieces = Vector<float, 4>[8][32];

template <int kWarps>
struct ReflectMemory {
  ProductPieces partial[kWarps];
  PackedTile t[2][2];                   // panels alternate
  Piece high[2][2][32], low[2][2][32];  // -W', as left operands
  Vector<float, 2> allowance[2][32];    // what is left for the squares of a lane's weights, by column
};

// A block's part of C'V, for its peers to read. Panels alternate, since a peer may be one behind.
struct ClusterMemory {
  ProductPieces sums[2];
};

__forceinline__ void add(Vector<float, 4>& total, const Vector<float, 4> part) {
#pragma unroll
  for (int i = 0; i < 4; ++i) total[i] += part[i];
}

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

// Limits the 2-norm of this lane's column of W, over all panels. The four lanes that will hold it get equal shares.
template <int kWarps>
__forceinline__ void allow_weights(ReflectMemory<kWarps>& memory, float norm) {
  if (warp() >= 2) return;
  const float share = norm * norm * (kPackedScale * kPackedScale / 4);
  memory.allowance[warp()][lane()] = {__shfl_sync(kFullWarp, share, 2 * warp(), 4),
                                      __shfl_sync(kFullWarp, share, 2 * warp() + 1, 4)};
}

// Sums C'V over the team and multiplies by T. The second step is small, so two warps take it.
// At 11 bits, the whole team gets false once a column's weights pass their allowance.
template <typename Team, Precision kPrecision>
__forceinline__ bool make_weights(const Products& mine, const PackedTile (&t)[2], ReflectMemory<Team::kWarps>& memory,
                                  ProductPieces& block_sum) {
  constexpr bool kHalf = kPrecision == Precision::half;
  constexpr Precision kOfWeights = kPrecision <= Precision::split ? Precision::split : Precision::fine;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const float(&piece)[4] = mine[i / 4][i / 2 % 2][i % 2];
    memory.partial[warp()][i][lane()] = {piece[0], piece[1], piece[2], piece[3]};
  }
  __syncthreads();
  const auto sum_in_block = [&](int piece) {
    Vector<float, 4> total = memory.partial[0][piece][lane()];
#pragma unroll
    for (int other = 1; other < Team::kWarps; ++other) add(total, memory.partial[other][piece][lane()]);
    return total;
  };
  if constexpr (Team::kBlocks > 1) {
#pragma unroll
    for (int i = 0; i < 8; i += Team::kWarps) block_sum[i + warp()][lane()] = sum_in_block(i + warp());
    Team::sync();
  }
  const auto sum_in_team = [&](int piece) {
    if constexpr (Team::kBlocks == 1) return sum_in_block(piece);
    Vector<float, 4> total = Team::in_block(block_sum, 0)[piece][lane()];
#pragma unroll
    for (int rank = 1; rank < Team::kBlocks; ++rank) add(total, Team::in_block(block_sum, rank)[piece][lane()]);
    return total;
  };

  bool overdrawn = false;
  if (warp() < 2) {
    Vector<float, 2> left = kHalf ? memory.allowance[warp()][lane()] : Vector<float, 2>{};
    Halves sums[2];
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      const int piece = 4 * warp() + 2 * k;
      sums[k] = split_halves(sum_in_team(piece).values, sum_in_team(piece + 1).values, 1 / kPackedScale);
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float weights[2][4] = {};
      Halves columns_of_t[2];
#pragma unroll
      for (int k = 0; k <= half; ++k) columns_of_t[k] = load_halves<true, true>(&t[k].high[half][lane()]);
      multiply_add<kOfWeights>(weights, sums, columns_of_t, half + 1);
      const Halves halves = split_halves(weights[0], weights[1], -1 / (kPackedScale * kPackedScale));
      memory.high[warp()][half][lane()] = halves.high;
      if (!kHalf) memory.low[warp()][half][lane()] = halves.low;
#pragma unroll
      for (int i = 0; i < 8; ++i) left[i / 2 % 2] -= weights[i / 4][i % 4] * weights[i / 4][i % 4];
    }
    if (kHalf) memory.allowance[warp()][lane()] = left;
    overdrawn = left[0] < 0 || left[1] < 0;
  }
  if (kHalf) return uniform(__syncthreads_or(overdrawn)) == 0;
  __syncthreads();
  return true;
}

// Applies the panels from `first` up to `panels`, and returns the first that it has not applied. At 11 bits, it stops
// short of a panel whose weights are not allowed.
template <typename Team, Precision kPrecision>
__forceinline__ int reflect(RegisterTile (&strip)[Team::kSlots], int first, int panels, Mailbox<Team>& mailbox,
                            Slot (&slots)[Team::kSlots], ReflectMemory<Team::kWarps>& memory, ClusterMemory& cluster) {
  constexpr int kSlots = Team::kSlots;
  constexpr bool kSplit = kPrecision != Precision::half;
  Inbox<Team, kSplit> inbox(slots, mailbox.slots(0));
  const auto fetch_t = [&](int panel) {
    if (warp() >= Team::kWarps - 2) memory.t[panel & 1][warp() % 2].fetch(mailbox.t(panel)[warp() % 2]);
  };
  const auto fetch_whole = [&](int panel) {
    const Piece* source = inbox.source(mailbox, panel);
    const int top = mailbox.slots(panel).first;
    fetch_t(panel);
#pragma unroll
    for (int slot = kSlots - 1; slot >= 0; --slot) {
      inbox.fetch(slot, source, slot >= top);
      if (kSplit || slot == 0) commit_copies();
    }
  };

  bool fetched = false;
  for (int panel = first; panel < panels; ++panel) {
    const int top = mailbox.slots(panel).first;
    if (!fetched) mailbox.wait(panel), fetch_whole(panel);
    inbox.turn();
    fetched = panel + 1 < panels && mailbox.has(panel + 1);
    if constexpr (!kSplit) {
      wait_for_copies();
      __syncwarp();
      if (fetched) fetch_whole(panel + 1);
    }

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
    if (!make_weights<Team, kPrecision>(products, memory.t[panel & 1], memory, cluster.sums[panel & 1])) {
      wait_for_copies();
      Team::sync();  // a peer may still be reading the sums that a second try will replace
      return panel;
    }

    Halves weights[2][2];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      weights[i / 2][i % 2] = {memory.high[i / 2][i % 2][lane()], kSplit ? memory.low[i / 2][i % 2][lane()] : Piece{}};
    }
    const bool refills = kSplit && fetched;
    const Piece* next = kSplit ? inbox.source(mailbox, panel + 1) : nullptr;
    if (refills) fetch_t(panel + 1);
    const int next_top = mailbox.slots(panel + 1).first;
    inbox.template each<false>(top, [&](int slot, const Halves(&v)[2]) {
      if (kSplit) __syncwarp();
      if (refills) inbox.fetch(slot, next, slot >= next_top), commit_copies();
      multiply_add<kPrecision>(strip[slot].sums[0], weights[0], v, 2);
      multiply_add<kPrecision>(strip[slot].sums[1], weights[1], v, 2);
    });
#pragma unroll 1
    for (int slot = 0; refills && slot < top; ++slot) commit_copies();
    __syncwarp();
  }
  return panels;
}
