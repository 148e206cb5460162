// Applies panels to a strip C that is held in registers: C -= V W, where W = T' V' C.
//
// A pass over C reads two panels, so a third must be on its way. There is no room for three whole ones. The upper steps
// of a panel, which a pass reads last, alternate between the two bays. Its lower steps and T go round three places, the
// bays and a spare, and so are fetched a pass sooner. Both are fetched while weights are made.
#pragma once

#include "pairs/mailbox.cuh"
#include "pairs/weights.cuh"

constexpr int kMostLowerSteps = 4;

struct ReflectMemory {
  PackedTile spare[kMostLowerSteps * kStepTiles + 2];  // must come right after the bays
  WeightMemory weights;
};

// What lasts from one strip to the next.
struct ReflectSignals {
  Trade trade;
  Barrier filled[2 + 3];  // the places of upper steps, and those of lower steps

  // By the whole block, before the pair meets.
  __forceinline__ void init() {
    if (threadIdx.x < 2 * kWarps) trade.arrived[threadIdx.x / kWarps][threadIdx.x % kWarps].init(1);
    if (threadIdx.x < 2 + 3) filled[threadIdx.x].init(1);
    show_to_async_units();
  }
};

template <typename Team>
class Reflections {
 public:
  __forceinline__ Reflections(Bay<Team> (&bays)[2], ReflectMemory& memory, ReflectSignals& signals)
      : bays_(bays), memory_(memory), signals_(signals) {}

  // The first warp fetches lower steps, and the second upper steps.
  __forceinline__ bool fetches() const { return warp_ <= kUpperFetcher; }

  // Once the bays are free.
  __forceinline__ void fetch_first_two(Mailbox<Team>& mailbox) const {
#pragma unroll 1
    for (int panel = 0; fetches() && panel < 2; ++panel) fetch(mailbox, panel, posted_ + panel);
  }

  // Applies the panels from `first` up to `end`. Either they are `posted`, even in number, and the first two have been
  // fetched, or there is one, which the block has packed into bay 0.
  __forceinline__ void apply(Strip<Team>& strip, Mailbox<Team>& mailbox, int first, int end, bool posted) {
    if (first == end) return;
    unsigned turn = posted ? posted_ : 0;  // of the current panel
    HONE_PHASE("await V");
    if (posted) await(true, turn), await(false, turn);
    HONE_PHASE("project");
    StepSums part = {};
    project(part, strip, v_of(turn), first_step(first));

    Halves weights[2];
#pragma unroll 1
    for (int panel = first;; ++panel, ++turn) {
      HONE_PHASE("weights");
      PackedTile* t = tiles(true, turn) + Team::kBlockTiles;
      make_weights(weights, part, t, memory_.weights, signals_.trade, round_++, warp_, [&] {
        const int ahead = warp_ == kUpperFetcher ? 1 : 2;
        if (fetches() && panel + ahead < end && panel + ahead >= 2) fetch(mailbox, panel + ahead, turn + ahead);
      });
      if (panel + 1 == end) break;

      HONE_PHASE("fused");
#pragma unroll
      for (int i = 0; i < 16; ++i) part[i / 4][i % 4] = 0;
      update_and_project(part, strip, weights, v_of(turn), v_of(turn + 1), panel, [&](int step) {
        if (step == Team::kSteps - 1) await(true, turn + 1);
        if (step == kUpperSteps - 1) await(false, turn + 1);
      });
    }
    HONE_PHASE("update");
    update(strip, weights, v_of(turn), first_step(end - 1));
    if (posted) posted_ = (turn + 1) % kTurns;
  }

 private:
  static constexpr int kUpperSteps = Team::kSteps / 2, kUpperTiles = kUpperSteps * kStepTiles;
  static constexpr int kUpperFetcher = 1;
  static constexpr int kTurns = 12;  // after so many panels, the places and the parities of their phases repeat
  static_assert(Team::kSteps - kUpperSteps <= kMostLowerSteps);

  // Where tile 0 would be for a part of a panel, in tiles from the start of the bays. Turns count the posted panels.
  static __forceinline__ int place(bool lower, unsigned turn) {
    constexpr int kOfBay = sizeof(Bay<Team>) / sizeof(PackedTile);
    const int index = lower ? turn % 3 : turn % 2;
    return index * kOfBay - (index == 2 ? kUpperTiles : 0);
  }

  __forceinline__ PackedTile* tiles(bool lower, unsigned turn) const {
    return reinterpret_cast<PackedTile*>(bays_) + place(lower, turn);
  }

  __forceinline__ PackedOperand<kUpperSteps> v_of(unsigned turn) const {
    constexpr int kOfTile = sizeof(PackedTile) / 16;
    return {first_tile_ + place(false, turn) * kOfTile, first_tile_ + place(true, turn) * kOfTile};
  }

  __forceinline__ Barrier& filled(bool lower, unsigned turn) const {
    return signals_.filled[lower ? 2 + turn % 3 : turn % 2];
  }

  __forceinline__ void await(bool lower, unsigned turn) const { filled(lower, turn).wait(turn / (lower ? 3 : 2)); }

  // A warp fetches its part of a panel, once the place for that is free.
  __forceinline__ void fetch(Mailbox<Team>& mailbox, int panel, unsigned turn) const {
    const bool lower = warp_ != kUpperFetcher;
    mailbox.wait(panel);
    const int top = first_step(panel) * kStepTiles, cut = max(top, kUpperTiles);
    const int first = lower ? cut : top, count = (lower ? Team::kBlockTiles + 2 : cut) - first;
    if (lane() == 0) {
      copy_tiles_in(tiles(lower, turn) + first, mailbox.parcel(panel).tiles + first, count, filled(lower, turn));
    }
    __syncwarp();
  }

  Bay<Team> (&bays_)[2];
  ReflectMemory& memory_;
  ReflectSignals& signals_;
  const int warp_ = uniform(warp());
  const uint32_t first_tile_ = uniform(operand_address(bays_[0].packed.v(warp() / 4)));  // of the warpgroup
  unsigned posted_ = 0;  // the turn of the next posted panel
  unsigned round_ = 0;   // of the trade
};
