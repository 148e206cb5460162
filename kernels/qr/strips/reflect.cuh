// Applies the earlier panels to a strip C that is held in registers: C -= V W, where W = T' V' C.
//
// All three products are transposed, so that the result of each is the left operand of the next. A warp needs only its
// own rows of V, and fetches a slot's next tile as soon as it has used the last.
#pragma once

#include "strips/mailbox.cuh"

enum class Precision {
  none,     // the strip is left out
  half,     // products of 11 bits, for a third of the work and half of the traffic
  split,    // products of 22 bits
  rounded,  // the same, but the strip adds them up itself: tensor cores cut every sum short, which shrinks a column
};

// C'V in the lanes of a warp: [pair of columns][16 reflectors][8 reflectors].
using Products = float[2][2][2][4];
using ProductPieces = Vector<float, 4>[8][32];

template <int kWarps>
struct ReflectMemory {
  ProductPieces partial[kWarps];
  PackedTile t[2];
  Vector<uint32_t, 4> high[2][2][32], low[2][2][32];  // -W', as left operands
  Vector<float, 2> allowance[2][32];                  // what is left for the squares of a lane's weights, by column
};

// A block's part of C'V, for its peers to read. Panels alternate, since a peer may be one behind.
struct ClusterMemory {
  ProductPieces sums[2];
};

__forceinline__ void add(Vector<float, 4>& total, const Vector<float, 4> part) {
#pragma unroll
  for (int i = 0; i < 4; ++i) total[i] += part[i];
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
// With kLimited, the whole team gets false once a column's weights pass their allowance.
template <typename Team, bool kLimited>
__forceinline__ bool make_weights(const Products& mine, ReflectMemory<Team::kWarps>& memory, ProductPieces& block_sum) {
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
    cluster_sync();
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
    Vector<float, 2> left = kLimited ? memory.allowance[warp()][lane()] : Vector<float, 2>{};
    Halves sums[2];
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      const int piece = 4 * warp() + 2 * k;
      sums[k] = split_halves(sum_in_team(piece).values, sum_in_team(piece + 1).values, 1 / kPackedScale);
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float weights[2][4] = {};
#pragma unroll
      for (int k = 0; k <= half; ++k) mma<true>(weights, sums[k], memory.t[k].template down<true>(half));
      const Halves halves = split_halves(weights[0], weights[1], -1 / (kPackedScale * kPackedScale));
      memory.high[warp()][half][lane()] = halves.high;
      memory.low[warp()][half][lane()] = halves.low;
#pragma unroll
      for (int i = 0; i < 8; ++i) left[i / 2 % 2] -= weights[i / 4][i % 4] * weights[i / 4][i % 4];
    }
    if (kLimited) memory.allowance[warp()][lane()] = left;
    overdrawn = left[0] < 0 || left[1] < 0;
  }
  if (kLimited) return !__syncthreads_or(overdrawn);
  __syncthreads();
  return true;
}

template <int kPending>
__forceinline__ void wait_for_slot(int pending) {
  if (pending == kPending) return wait_for_copies<kPending>();
  if constexpr (kPending > 0) wait_for_slot<kPending - 1>(pending);
}

template <Precision kPrecision>
__forceinline__ void update(RegisterTile& tile, const Halves (&weights)[2][2], const PackedTile& reflectors) {
  constexpr bool kSplit = kPrecision != Precision::half, kApart = kPrecision == Precision::rounded;
  RegisterTile change = {};
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const Halves v = reflectors.across<kSplit>(half);
    mma<kSplit>((kApart ? change : tile).sums[0], weights[0][half], v);
    mma<kSplit>((kApart ? change : tile).sums[1], weights[1][half], v);
  }
  if constexpr (kApart) {
#pragma unroll
    for (int i = 0; i < 16; ++i) tile.at(i / 4, i % 4) += change.at(i / 4, i % 4);
  }
}

// Applies the panels from `first` up to `panels`, and returns the first that it has not applied. Only `split` takes
// any weights. The others stop short of a panel whose weights are not allowed.
template <typename Team, Precision kPrecision>
__forceinline__ int reflect(RegisterTile (&strip)[Team::kSlots], int first, int panels, Mailbox<Team>& mailbox,
                            Slot (&slots)[Team::kSlots], ReflectMemory<Team::kWarps>& memory, ClusterMemory& cluster) {
  constexpr int kSlots = Team::kSlots;
  constexpr bool kSplit = kPrecision != Precision::half, kLimited = kPrecision != Precision::split;
  // Every slot commits a group of copies, used or not, so that the count of those pending is known.
  const auto fetch = [&](int slot, const PackedTile* v, Slots rows) {
    if (rows.has(slot)) slots[slot].packed.template fetch<kSplit>(v[slot * Team::kSeats]);
    commit_copies();
  };
  const auto fetch_t = [&](int panel) {
    if (warp() >= Team::kWarps - 2) memory.t[warp() % 2].template fetch<true>(mailbox.t(panel)[warp() % 2]);
    commit_copies();
  };

  bool fetched = false;
  for (int panel = first; panel < panels; ++panel) {
    const Slots rows = mailbox.slots(panel);
    if (!fetched) {
      mailbox.wait(panel);
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) fetch(slot, mailbox.v(panel), rows);
      fetch_t(panel);
    }

    Products products = {};
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      if (!rows.has(slot)) continue;
      const auto& sums = strip[slot].sums;
      const Halves columns[2] = {split_halves(sums[0][0], sums[0][1]), split_halves(sums[1][0], sums[1][1])};
      wait_for_slot<kSlots>(kSlots - slot);
      __syncwarp();
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Halves v = slots[slot].packed.template down<kSplit>(half);
        mma<kSplit>(products[0][half], columns[0], v);
        mma<kSplit>(products[1][half], columns[1], v);
      }
    }
    wait_for_copies();
    if (!make_weights<Team, kLimited>(products, memory, cluster.sums[panel % 2])) {
      Team::sync();  // a peer may still be reading the sums that a second try will replace
      return panel;
    }

    Halves weights[2][2];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      weights[i / 2][i % 2] = {memory.high[i / 2][i % 2][lane()], memory.low[i / 2][i % 2][lane()]};
    }
    fetched = panel + 1 < panels && mailbox.has(panel + 1);
    const PackedTile* const next = mailbox.v(panel + 1);
    const Slots next_rows = mailbox.slots(panel + 1);
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      if (rows.has(slot)) {
        update<kPrecision>(strip[slot], weights, slots[slot].packed);
        __syncwarp();
      }
      if (fetched) fetch(slot, next, next_rows);
    }
    if (fetched) fetch_t(panel + 1);
  }
  return panels;
}
