// Applies the earlier block reflectors to the panel, with plain or with split products.
#pragma once

#include "wide/panel.cuh"

class Applier : protected Panel {
 protected:
  using Panel::Panel;

  // Adds the other group's sums, half at a time. A thread writes where it last read, which saves two barriers.
  __forceinline__ void exchange(Sums& d, void* first_place, void* second_place) const {
    auto* own = static_cast<Vector<float, 4>*>(group_ ? second_place : first_place) + thread % 128;
    auto* other = static_cast<Vector<float, 4>*>(group_ ? first_place : second_place) + thread % 128;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float* part = d + 16 * half;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        (half ? other : own)[128 * i] = {part[4 * i], part[4 * i + 1], part[4 * i + 2], part[4 * i + 3]};
      }
      barrier_sync(kUpdatersMeet, kUpdaters);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Vector<float, 4> sums = (half ? own : other)[128 * i];
#pragma unroll
        for (int e = 0; e < 4; ++e) part[4 * i + e] += sums[e];
      }
    }
  }

  // Adds the other group's sums as rounded to FP16.
  __forceinline__ void exchange_halves(Sums& d, void* first_place, void* second_place) const {
    auto* own = static_cast<Vector<uint32_t, 4>*>(group_ ? second_place : first_place) + thread % 128;
    auto* other = static_cast<Vector<uint32_t, 4>*>(group_ ? first_place : second_place) + thread % 128;
    const HalfOperand a = halves_of(d);
#pragma unroll
    for (int i = 0; i < 4; ++i) own[128 * i] = {a.steps[i][0], a.steps[i][1], a.steps[i][2], a.steps[i][3]};
    barrier_sync(kUpdatersMeet, kUpdaters);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Vector<uint32_t, 4> pairs = other[128 * i];
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        const float2 pair = unpack_halves(pairs[e]);
        d[8 * i + 2 * e] += pair.x, d[8 * i + 2 * e + 1] += pair.y;
      }
    }
  }

  // Adds to this thread's WeightFacts.
  template <bool kPeaksToo>
  __forceinline__ void record(const Sums& d) const {
    WeightFacts facts = shared_->weights[thread];
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      facts.squares[i % 4 / 2] += d[i] * d[i];
      if (kPeaksToo) facts.peaks[i % 4 / 2] = fmaxf(facts.peaks[i % 4 / 2], fabsf(d[i]));
    }
    shared_->weights[thread] = facts;
  }

  // C' -= C' V T V' for block reflector k. Both groups have their last tile in every block.
  __forceinline__ void apply_plain(int k, int origin) {
    const HalfTile* tiles = all_tiles() + origin;
    Sums w;
#pragma unroll
    for (int own = kOwnTiles - 1; own >= 0; --own) {
      if (own < kOwnTiles - 1 && tile_of(own) < k) continue;
      multiply<true>(w, halves_of(c_[own]), tiles[tile_of(own)], own < kOwnTiles - 1);
    }
    thread = thread_from_here();
    exchange_halves(w, all_tiles() + free_tiles(),
                    &shared_->tiles[1][kTileOfT]);  // which the solver's panel leaves free
    if (group_ == 1) record<false>(w);
    multiply(w, halves_of(w), tiles[kTileOfT]);

    HalfOperand weights = halves_of(w, {-1, -1});
#pragma unroll
    for (int own = kOwnTiles - 1; own >= 0; --own) {
      if (own < kOwnTiles - 1 && tile_of(own) < k) continue;
      start_product(c_[own], weights, tiles[tile_of(own)], true);
      if (own == kOwnTiles - 1 && group_ == 0) record<true>(w);
      wait_for_products<0>(c_[own]);
    }
  }

  // The same with 22 bits. Low halves wait in shared memory, for want of registers.
  __forceinline__ void apply_in_three(int k) {
    auto& [high, low] = shared_->tiles;
    Sums w = {};
#pragma unroll
    for (int own = 0; own < kOwnTiles; ++own) {
      if (tile_of(own) < k) continue;
      multiply<true>(w, halves_of<true>(c_[own]), high[tile_of(own)]);
      detail::pin(c_[own]);
      HalfOperand c = halves_of(c_[own]);
      start_product_transposed(w, c, low[tile_of(own)], true);
      start_product_transposed(w, c, high[tile_of(own)], true);
      wait_for_products<0>(w);
    }
    exchange(w, shared_->blocks[0], shared_->blocks[1]);
    uint32_t* parked = reinterpret_cast<uint32_t*>(shared_->blocks[2]) + 4 * thread;
    HalfOperand a = halves_of<true>(w);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      store<4>(parked + 4 * kUpdaters * i, {a.steps[i][0], a.steps[i][1], a.steps[i][2], a.steps[i][3]});
    }
    detail::pin(w);
    a = halves_of(w);
    start_product(w, a, low[kTileOfT], true);
    start_product(w, a, high[kTileOfT], true);
    wait_for_products<0>(w);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const auto words = load<4>(parked + 4 * kUpdaters * i);
#pragma unroll
      for (int e = 0; e < 4; ++e) a.steps[i][e] = words[e];
    }
    multiply(w, a, high[kTileOfT]);

    a = halves_of<true>(w, {-1, -1});
#pragma unroll
    for (int own = 0; own < kOwnTiles; ++own) {
      if (tile_of(own) >= k) multiply(c_[own], a, high[tile_of(own)]);
    }
    detail::pin(w);
    a = halves_of(w, {-1, -1});
#pragma unroll
    for (int own = 0; own < kOwnTiles; ++own) {
      if (tile_of(own) < k) continue;
      start_product(c_[own], a, low[tile_of(own)], true);
      start_product(c_[own], a, high[tile_of(own)], true);
      wait_for_products<0>(c_[own]);
    }
  }

  // The tiles before the solver's panel are free, but for one that the exchange takes.
  __forceinline__ HalfTile* all_tiles() const { return reinterpret_cast<HalfTile*>(shared_->tiles); }
  __forceinline__ int free_tiles() const { return max(kLowTiles, kLowTiles + panel_ - 2); }

  // Block reflectors take turns at the two ends of the free tiles. What fits of the next is fetched early.
  struct Fetch {
    int end = 0, early = 0;
  };

  // Waits for the first of these block reflectors, and returns where its tile 0 would be.
  __forceinline__ int fetch_reflector(int blocks, Fetch& fetch) {
    const auto origin = [&](int k, int end) { return end ? free_tiles() - kLowTiles : -k; };
    const int k = __ffs(blocks) - 1, next = __ffs(blocks & (blocks - 1)) - 1, end = fetch.end;
    const int count = kLowTiles - k, next_count = kLowTiles - next;
    const int early = next < 0 ? 0 : min(next_count, free_tiles() - count);

    const auto copy = [&](int k, int end, int first, int count) {
      if (count <= 0) return;
      fetch_tiles(all_tiles() + origin(k, end) + first, problem_.reflector(k) + first, count, shared_->fetched[end],
                  panel_ == kPanels - 1);
    };
    barrier_sync(kUpdatersMeet, kUpdaters);
    if (thread == 0) {
      if (fetch.early == 0) shared_->fetched[end].expect(count * sizeof(HalfTile));
      copy(k, end, end ? k : k + fetch.early, count - fetch.early);
      if (early > 0) shared_->fetched[!end].expect(next_count * sizeof(HalfTile));
      copy(next, !end, end ? next : kLowTiles - early, early);
      if (next >= 0 && early < next_count) {
        prefetch_tiles(problem_.reflector(next) + (end ? next + early : next), next_count - early);
      }
    }
    wait_for_fetch(end);
    fetch = {!end, early};
    return origin(k, end);
  }

  __forceinline__ void wait_for_fetch(int end) {
    __syncwarp();
    shared_->fetched[end].wait(toggles_ >> end & 1);
    toggles_ ^= 1 << end;
  }

  // Totals the WeightFacts of the four threads that share two columns.
  __forceinline__ void total_weights() const {
    const auto [squares, peaks] = shared_->weights[thread];
    shared_->weights[thread] = {{warp_reduce<4>(squares[0]), warp_reduce<4>(squares[1])},
                                {warp_reduce<4>(peaks[0], Max()), warp_reduce<4>(peaks[1], Max())}};
  }

  // For a block reflector whose V is stored without its low halves, which h has.
  __forceinline__ void rebuild_reflector(int matrix, int k) {
#pragma unroll 1
    for (int tile = first_own_tile(k); tile < kPanels; tile += 2) {
      forget_addresses();
      const float* from = problem_.h + problem_.offset(matrix, k, tile) + (panel_row(0) * kN + own_column());
      Sums v;
      for_each_row([&](int i) {
        const float2 pair = load_fresh(reinterpret_cast<const float2*>(from + (panel_row(i) - panel_row(0)) * kN));
        v[i] = pair.x, v[i + 2] = pair.y;
      });
      if (tile == k) make_unit_lower(v);
      store_operand(shared_->tiles[0][tile], halves_of(v));
      store_operand(shared_->tiles[1][tile], halves_of<true>(v));
    }
    const uint4* from =
        reinterpret_cast<const uint4*>(problem_.reflector(k) + group_ * kLowTiles + kTileOfT) + thread % 128;
    uint4* to = reinterpret_cast<uint4*>(&shared_->tiles[group_][kTileOfT]) + thread % 128;
#pragma unroll
    for (int i = 0; i < 4; ++i) to[128 * i] = load_fresh(from + 128 * i);
    show_to_async_units();
    barrier_sync(kUpdatersMeet, kUpdaters);
  }

  __forceinline__ void apply_split(int matrix, int blocks) {
#pragma unroll 1
    for (; blocks != 0; blocks &= blocks - 1) {
      const int k = __ffs(blocks) - 1;
      forget_addresses();
      barrier_sync(kUpdatersMeet, kUpdaters);
      if (low_blocks_ >> k & 1) {
        if (thread == 0) {
          shared_->fetched[0].expect(2 * (kLowTiles - k) * sizeof(HalfTile));
#pragma unroll
          for (int low = 0; low < 2; ++low) {
            fetch_tiles(&shared_->tiles[low][k], problem_.reflector(k) + low * kLowTiles + k, kLowTiles - k,
                        shared_->fetched[0], panel_ == kPanels - 1);
          }
        }
        wait_for_fetch(0);
      } else {
        rebuild_reflector(matrix, k);
      }
      forget_addresses();
      apply_in_three(k);
    }
  }
};
