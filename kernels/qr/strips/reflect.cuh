// Applies the earlier panels to a strip C that is held in registers, in the board tier: C -= V W, where W = T' V' C.
//
// All three products are transposed, so that the result of each is the left operand of the next. A warp needs only its
// own rows of V, and fetches the next panel's as soon as it has room for them.
#pragma once

#include "strips/inbox.cuh"
#include "strips/weights.cuh"

enum class Precision {
  none,   // the strip is left out
  half,   // products of 11 bits, for a third of the work and half of the traffic
  split,  // products of 22 bits
};

// What a strip carries from one call of reflect() to the next.
struct Progress {
  int panel = 0;       // the first that is not yet applied
  unsigned round = 0;  // of the team's exchange
};

// What the squares of this lane's weights may sum to over all panels, if `norm` limits the 2-norm of W in the column
// with this lane's number. The four lanes that hold a column of W get equal parts.
__forceinline__ float allowance_for(float norm) {
  return __shfl_sync(kFullWarp, norm * norm * (kPackedScale * kPackedScale / 4), warp() % kShares, kShares);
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
        mma<kSplit>(products[pair][0], columns, v[0]);
        mma<kSplit>(products[pair][1], columns, v[1]);
      }
    });
    if (kSplit) wait_for_copies();
    const auto meanwhile = [&] {
      if (!kSplit) look_ahead();
    };
    const auto spend = [&](const Share& share) {
      const auto weight = [&](int i) { return share.halves[i / 4][i % 4]; };
      if (!kSplit) allowance -= pairwise_dot<8>(weight, weight);
    };
    make_weights<Team, kSplit>(
        products, memory.t[panel & 1], memory, exchange, progress.round++, own_warp, [] {}, spend, meanwhile);
    if (kSplit) __syncthreads();
    const bool allowed = kSplit || !__syncthreads_or(allowance < 0);  // the same in the whole team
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
#pragma unroll
      for (int i = 0; i < 4; ++i) mma<kSplit>(strip[slot].sums[i / 2], weights[i / 2][i % 2], v[i % 2]);
    });
#pragma unroll 1
    for (int slot = 0; refills && slot < top; ++slot) commit_copies();
    __syncwarp();
  }
}
