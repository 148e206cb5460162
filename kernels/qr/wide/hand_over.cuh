// The updaters' side of a solve: they hand the panel's remainder to the solver, and later form its block reflector.
#pragma once

#include "wide/apply.cuh"
#include "wide/patches.cuh"

class SolverClient : protected Applier {
 protected:
  using Applier::Applier;

  __forceinline__ void command(const Command& command) {
    if (thread == 0) shared_->command = command;
    barrier_arrive(kCommandGiven, kThreads);
  }

  __forceinline__ void store_partial(int buffer, const Sums& d) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      Block& block = shared_->blocks[buffer][warp_in_group()][i / 2];
      block.sums[i % 2][lane_id()] = {d[4 * i], d[4 * i + 1], d[4 * i + 2], d[4 * i + 3]};
    }
  }

  // Of the high halves. Tensor cores sum only 16 rows at a time, so what they cut off does not build up.
  __forceinline__ void add_precise_gram(Sums& gram, int panel) const {
#pragma unroll 1
    for (int tile = kPanels - 2 + group_; tile >= panel; tile -= 2) {
#pragma unroll 1
      for (int step = 0; step < 4; ++step) {
        Sums part;
        square_strip(part, shared_->tiles[1][tile], step);
#pragma unroll
        for (int i = 0; i < 32; ++i) gram[i] += part[i];
      }
    }
  }

  // Writes the remainder to shared memory, with its top tile and its Gram matrix as the solver wants them.
  template <bool kLowToo>
  __forceinline__ void hand_over(int panel, float2 scale) {
    auto& [low, high] = shared_->tiles;
#pragma unroll
    for (int own = 0; own < kOwnTiles; ++own) {
      if (tile_of(own) < panel) continue;
      const HalfOperand p_high = halves_of(c_[own], scale),
                        p_low = kLowToo ? halves_of<true>(c_[own], scale) : HalfOperand{};
      store_operand(high[tile_of(own)], p_high);
      if (kLowToo) store_operand(low[tile_of(own)], p_low);
      if (tile_of(own) != panel) continue;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        Block& block = shared_->blocks[2][warp_in_group()][i];
        store_step(&block.words[0][lane_id() / 8][thread % 8 * 4], p_high.steps[i]);
        store_step(&block.words[1][lane_id() / 8][thread % 8 * 4], p_low.steps[i]);
      }
    }
    show_to_async_units();
    barrier_sync(kGroupMeets + group_, 128);

    Sums& gram = c_[kOwnTiles - 1];  // which is never above the diagonal
#pragma unroll
    for (float& sum : gram) sum = 0;
#pragma unroll 1
    for (int tile = first_own_tile(panel); kLowToo && tile < kPanels; tile += 2) {
      start_product_transposed(gram, low[tile], high[tile], true);
      start_product_transposed(gram, high[tile], low[tile], true);
      wait_for_products<0>(gram);
    }
    if (structured_) {
      add_precise_gram(gram, panel);
    } else {
#pragma unroll 1
      for (int tile = kPanels - 2 + group_; tile >= panel; tile -= 2) {
        start_product_transposed(gram, high[tile], high[tile], true);
      }
      wait_for_products<0>(gram);
    }
    store_partial(group_, gram);
  }

  // Leaves the last panel's block reflector in shared memory, and on its way to global memory.
  __forceinline__ void finish_solving(int matrix) {
    HONE_PHASE("wait for solver");
    const int k = panel_ - 1;
    if (lane_id() == 0) shared_->unstaged.arrive();
    __syncwarp();
    clear_panels(1);
    barrier_sync(kSolved, kThreads);
    HONE_PHASE("form V");
    const bool reflected = uniform(shared_->ill_conditioned);
    forget_addresses();
    const bool low_too = solving_ == kSolvingSplit;
    copy_t(k, low_too);
    form_reflectors(matrix, k, low_too, reflected);
    show_to_async_units();
    barrier_sync(kUpdatersMeet, kUpdaters);
    if (thread == 0) {
      send_tiles(problem_.reflector(k) + k, &shared_->tiles[0][k], kLowTiles - k);
      if (low_too) send_tiles(problem_.reflector(k) + kLowTiles + k, &shared_->tiles[1][k], kLowTiles - k);
    }
    low_blocks_ |= low_too << k;
    __syncwarp();
    solving_ = kIdle;
  }

  // From the solver's blocks, less the identity.
  __forceinline__ void copy_t(int k, bool low_too) const {
    HalfTile& low = low_too ? shared_->tiles[1][kTileOfT] : problem_.reflector(k)[kLowTiles + kTileOfT];
    const int row = warp_in_group();
#pragma unroll 1
    for (int column = group_; column < 4; column += 2) {
      Patch t = joined(load_block(shared_->blocks[2][row][column]));
      t = make_patch([&](int r, int c) {
        return column < row ? 0 : t(r, c) - (column == row && 4 * lane_t() + c == 2 * lane_g() + r);
      });
      const Halves halves = t.split();
#pragma unroll
      for (int i = 0; i < 4; ++i) {  // not by `store_matrices`, as `low` may be in global memory
        const int tile_row = 16 * row + i % 2 * 8 + lane_g(), pair = 8 * column + i / 2 * 4 + lane_t();
        *pair_at(shared_->tiles[0][kTileOfT], tile_row, pair) = halves.high[i];
        *pair_at(low, tile_row, pair) = halves.low[i];
      }
    }
  }

  // Writes V's top tile below the diagonal of h, and makes it unit lower triangular unless it was `reflected`.
  __forceinline__ void write_top(Sums& v, int matrix, int panel, bool reflected) const {
    float* to = problem_.h + problem_.offset(matrix, panel, panel) + (panel_row(0) * kN + own_column());
    const int diagonal = own_column() - panel_row(0);
    for_each_row([&](int i) {
      const int row = panel_row(i) - panel_row(0);
      if (row > diagonal + 1) *reinterpret_cast<float2*>(to + row * kN) = {v[i], v[i + 2]};
      if (row % 2 == 1 && row == diagonal + 1) to[row * kN] = v[i];
    });
    if (!reflected) make_unit_lower(v);
  }

  // V = P / U below the diagonal, to h and to the block reflector's tiles. If `reflected`, the panel is V already.
  __forceinline__ void form_reflectors(int matrix, int panel, bool low_too, bool reflected) {
#pragma unroll 1
    for (int tile = kPanels - 2 + group_; tile >= panel; tile -= 2) {
      forget_addresses();
      Sums v;
      start_product(v, shared_->inverse[0], shared_->tiles[1][tile], false);
      start_product(v, shared_->inverse[1], shared_->tiles[1][tile], true);
      wait_for_products<0>(v);
      if (low_too || reflected) {
        start_product(v, shared_->inverse[1], shared_->tiles[0][tile], true);
        wait_for_products<0>(v);
      }
      if (tile != panel && uniform(warp_in_group()) == 1) wait_for_stores();
      barrier_sync(kGroupMeets + group_, 128);

      forget_addresses();
      if (tile == panel) {
        write_top(v, matrix, panel, reflected);
      } else {
        FloatTile& staged = *reinterpret_cast<FloatTile*>(shared_->blocks[group_]);
        for_each_row([&](int i) { staged_pair(staged, i) = {v[i], v[i + 2]}; });
        show_to_async_units();
        barrier_sync(kGroupMeets + group_, 128);
        if (thread % 128 == 32) problem_.store(staged, matrix, panel, tile);
        __syncwarp();
      }
      detail::pin(v);
      store_operand(shared_->tiles[0][tile], halves_of(v));
      if (low_too) store_operand(shared_->tiles[1][tile], halves_of<true>(v));
    }
  }
};
