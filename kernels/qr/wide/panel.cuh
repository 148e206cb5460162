// The two updater warpgroups hold a transposed panel of 512 x 64 in their sums, and take its tiles in turns. This is
// how a panel gets there, is measured, and leaves for h.
#pragma once

#include "wide/copies.cuh"
#include "wide/operands.cuh"
#include "wide/tolerance.cuh"

class Panel : protected Place {
 protected:
  __forceinline__ explicit Panel(const Problem& problem) : problem_(problem) {}

  enum Method { kNotLoaded, kNegligible, kPlain, kSplit };
  enum Solving { kIdle, kSolvingPlain, kSolvingSplit };

  static constexpr unsigned kClearingThread = kUpdaters - 32;
  static constexpr unsigned kStagingToggle = 4;  // the phase of `staged`, after those of `fetched`

  __forceinline__ void forget_addresses() {
    thread = thread_from_here();
    shared_ = shared_from_here(), group_ = uniform(thread / 128);
  }

  __forceinline__ int tile_of(int own) const { return 2 * own + group_; }
  __forceinline__ int first_own_tile(int k) const { return k + (k + group_) % 2; }

  // Every warp keeps facts about all columns, of columns 2 lane + r in each lane.
  template <typename F>
  static __forceinline__ bool all_columns(F f) {
    return __all_sync(kFullWarp, f(0) & f(1));
  }

  // Those of the columns that this thread has sums of.
  __forceinline__ float2 own_columns(const float (&facts)[2]) const {
    return {__shfl_sync(kFullWarp, facts[0], own_column() / 2), __shfl_sync(kFullWarp, facts[1], own_column() / 2)};
  }

  // Turns the threads' partial sums into such facts.
  __forceinline__ void add_up(int buffer, const float (&partial)[4], float (&totals)[2]) {
    const float2 own = {warp_reduce<4>(partial[0] + partial[1]), warp_reduce<4>(partial[2] + partial[3])};
    if (lane_t() == 0) shared_->totals[buffer][group_][own_column() / 2] = own;
    barrier_sync(kUpdatersMeet, kUpdaters);
    const float2 one = shared_->totals[buffer][0][lane_id()], other = shared_->totals[buffer][1][lane_id()];
    totals[0] = one.x + other.x, totals[1] = one.y + other.y;
  }

  // How many of a group's tiles of this panel can be staged at once, beside the solver's. The rest follow in their
  // places.
  __forceinline__ int stages(int panel) const { return solving_ == kIdle ? kOwnTiles : panel >= 4 ? 3 : 2; }
  __forceinline__ FloatTile& stage(int own, int stages) const {
    const int turn = kOwnTiles - 1 - own;
    return reinterpret_cast<FloatTile*>(shared_->tiles)[tile_of(turn < stages ? turn : turn - stages)];
  }

  // Each warp starts the copies of one tile.
  __forceinline__ void start_loading(int matrix, int panel) const {
    const int own = uniform(warp_in_group());
    if (lane_id() == 0 && own + stages(panel) >= kOwnTiles) {
      problem_.load(stage(own, stages(panel)), shared_->staged[tile_of(own)], matrix, panel, tile_of(own));
    }
    __syncwarp();
  }

  // Takes a panel of A into the sums, and sends the finished tiles of the one before to h in its place.
  __forceinline__ void swap_panels(int matrix) {
    const int finished_tiles = finished_tiles_, panel = panel_;
    const float2 unscale = finished_tiles > 0 ? own_columns(shared_->facts[lane_id()].unscales) : float2{0, 0};
#pragma unroll
    for (int own = kOwnTiles - 1; own >= 0; --own) {
      FloatTile& tile = stage(own, stages(panel));
      const int follower = own - stages(panel);
      const bool sends = tile_of(own) < finished_tiles, refills = own >= 2 && follower >= 0;
      shared_->staged[tile_of(own)].wait(toggles_ / kStagingToggle % 2);
      for_each_row([&](int i) {
        float2& place = staged_pair(tile, i);
        const float2 finished = {c_[own][i] * unscale.x, c_[own][i + 2] * unscale.y}, fresh = place;
        if (sends) place = finished;
        c_[own][i] = fresh.x, c_[own][i + 2] = fresh.y;
      });
      detail::pin(c_[own]);
      if (!sends && !refills) continue;
      show_to_async_units();
      barrier_sync(kGroupMeets + group_, 128);
      if (thread % 128 == 32 * own) {
        if (sends)
          problem_.store(tile, shared_->last_matrix[thread / 32], (panel + kPanels - 1) % kPanels, tile_of(own));
        if (refills) {
          wait_for_stores();
          problem_.load(tile, shared_->staged[tile_of(follower)], matrix, panel, tile_of(follower));
        }
      }
      __syncwarp();
    }
    toggles_ ^= kStagingToggle;
  }

  // Scales each column into FP16's range, and finds its squared norm and its allowed error on that scale.
  __forceinline__ ColumnFacts measure_panel(unsigned& largest_sum) {
    ColumnFacts facts;
    float partial[4] = {}, sums[2], scales[2];
#pragma unroll
    for (int i = 0; i < 32 * kOwnTiles; ++i) partial[i % 4] += fabsf(c_[i / 32][i % 32]);
    add_up(0, partial, sums);
    const unsigned larger = max(__float_as_uint(sums[0]), __float_as_uint(sums[1]));  // keeps a NaN
    largest_sum = max(largest_sum, __reduce_max_sync(kFullWarp, larger));
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const PowerOfTwo power = normalizer<12>(sums[r]);
      scales[r] = power.scale, facts.unscales[r] = power.unscale;
      facts.allowed[r] = fminf(__uint_as_float(largest_sum) * power.scale * kTolerance, 1e12f);
    }
    const float2 scale = own_columns(scales);
    float squares[4] = {};
#pragma unroll
    for (int i = 0; i < 32 * kOwnTiles; ++i) {
      float& value = c_[i / 32][i % 32];
      value *= i % 4 < 2 ? scale.x : scale.y;
      squares[i % 4] += value * value;
    }
    if (thread == 0 && panel_ > 1) prefetch_tiles(problem_.reflector(0), kTileOfT + 1);
    __syncwarp();
    add_up(1, squares, facts.squares);
    if (thread < 32) shared_->facts[thread] = facts;
    structured_ |= !all_columns([&](int r) { return looks_like_noise(sums[r] * scales[r], facts.squares[r]); });
    return facts;
  }

  // The squared norms from the panel's diagonal tile down.
  __forceinline__ void measure_remainder(int panel, float (&remainders)[2]) {
    float partial[4] = {};
    bool tall = false;
#pragma unroll
    for (int own = kOwnTiles - 1; own >= 0; --own) {
      if (tile_of(own) < panel) continue;
      tall = partial[0] + partial[1] + partial[2] + partial[3] != 0;  // of all but the group's top tile
#pragma unroll
      for (int i = 0; i < 32; ++i) partial[i % 4] += c_[own][i] * c_[own][i];
    }
    tall = __any_sync(kFullWarp, tall);
    if (lane_id() == 0) shared_->tall[thread / 32] = tall;
    add_up(2, partial, remainders);
  }

  // The zeros of negligible panels are put off until the solver is awaited, when memory has nothing else to do.
  __forceinline__ void clear_panels(int most) const {
    if (thread == kClearingThread) {
#pragma unroll 1
      for (int& panels = shared_->uncleared_panels; panels != 0 && most > 0; panels &= panels - 1, --most) {
        problem_.clear(*shared_, shared_->uncleared_matrix, __ffs(panels) - 1);
      }
    }
    __syncwarp();
  }

  __forceinline__ void clear_later(int matrix) const {
    clear_panels(thread == kClearingThread && shared_->uncleared_matrix != matrix ? kPanels : 0);
    if (thread == kClearingThread) shared_->uncleared_matrix = matrix, shared_->uncleared_panels |= 1 << panel_;
    __syncwarp();
  }

  // Zeroes what is below the diagonal of that tile.
  __forceinline__ void drop_below(int tile) {
#pragma unroll
    for (int own = 0; own < kOwnTiles; ++own) {
      const int last_row = (tile - tile_of(own)) * kWidth + own_column();
#pragma unroll
      for (int i = 0; i < 32; ++i) c_[own][i] = panel_row(i) <= last_row + i % 4 / 2 ? c_[own][i] : 0;
    }
  }

  const Problem& problem_;
  Shared* shared_;
  int group_;

  // The rest of the state shares one register.
  unsigned toggles_ : 3 = 0;
  unsigned panel_ : 3 = 0;
  unsigned blocks_ : 8 = 0;          // a bit for each panel of the matrix that has reflectors
  unsigned low_blocks_ : 8 = 0;      // and for each whose V is stored with its low halves
  unsigned finished_tiles_ : 4 = 0;  // of the last panel, which are still in the sums
  unsigned method_ : 2 = kNotLoaded;
  unsigned solving_ : 2 = kIdle;
  unsigned structured_ : 1 = false;  // some column of the matrix has not looked like noise
  unsigned repeated_ : 1 = false;    // plain products have proved too coarse for this panel

  Sums c_[kOwnTiles];
};
