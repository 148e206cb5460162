// The warp that stores what the workers have finished: R, V and tau in the output, and a parcel for each panel that
// later strips will need.
#pragma once

#include "pairs/job.cuh"

// All lanes keep in step, and the first one starts the copies.
class Storer {
 public:
  __forceinline__ Storer(const Job& job) : job_(job) {}

  __forceinline__ void run() {
#pragma unroll 1
    for (unsigned turn = 0;; ++turn) {
      signals().laid.wait(0);                   // so the strip has been claimed
      const Place place = place_of_turn(turn);  // it may be replaced while the right half is factored
      if (!place.exists()) break;
#pragma unroll 1
      for (int half = 0; half < 2; ++half) store_panel(place.matrix, place.panel + half);
    }
    wait_for_bulk_stores();
  }

 private:
  // The block's bands from `first` up to `end`, as one group of stores.
  __forceinline__ void store_bands(int matrix, int panel, int first, int end) const {
    Columns& columns = bay(shared().order.second()).columns;
#pragma unroll 1
    for (int band = first; band < end; ++band) {
#ifdef HONE_EMULATOR
      float* to = job_.h + (int64_t{matrix} * job_.n + job_.row(band)) * job_.n + job_.column(panel);
      for (int i = 0; i < kWidth * kWidth; ++i) {
        to[i / kWidth * job_.n + i % kWidth] = columns.at(band * kWidth, i / kWidth, i % kWidth);
      }
#else
      asm volatile(
          "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%1, %2, %3}], [%4], %5;" ::"l"(
              &job_.h_map),
          "r"(job_.column(panel)), "r"(job_.row(band)), "r"(matrix), "r"(shared_address(columns.values[band * kWidth])),
          "l"(static_cast<uint64_t>(Evict::first))
          : "memory");
#endif
    }
    commit_bulk_stores();
  }

  __forceinline__ void store_panel(int matrix, int panel) const {
    const int top = first_band(panel);
    const bool is_needed = panel < kPanels - 2;
    signals().laid.wait(panel);
    if (lane() == 0) store_bands(matrix, panel, job_.first_panel / 2, top);
    __syncwarp();

    signals().factored.wait(panel);
    if (has_top(panel)) job_.tau[int64_t{matrix} * job_.n + job_.column(panel) + lane()] = factoring().tau[lane()];
    __syncwarp();
    if (lane() == 0) {
      if (is_needed) {
        PackedBand* t = job_.t(matrix, panel);
        store_bulk(t, &shared().t, sizeof(PackedBand));
        store_bulk(t - (kBands - top), bay(shared().order.third()).v.values[top * kWidth],
                   (kBands - top) * sizeof(PackedBand));
      }
      commit_bulk_stores();
      store_bands(matrix, panel, top, kBands);
      wait_for_bulk_stores<1, true>();
      signals().v_stored.arrive();
      wait_for_bulk_stores<0, true>();
      signals().panel_stored.arrive();
      wait_for_bulk_stores<1>();
      if (is_needed) release_flag(job_.flag(matrix, panel), 1);
    }
    __syncwarp();
  }

  const Job& job_;
};
