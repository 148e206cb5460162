// The warp that claims strips and loads what the workers need, in the order in which they need it.
#pragma once

#include "pairs/job.cuh"
#include "pairs/peer.cuh"

// All lanes keep in step, and the first one starts the copies.
class Loader {
 public:
  __forceinline__ Loader(const Job& job) : job_(job) {}

  __forceinline__ void run() {
#pragma unroll 1
    for (unsigned turn = 0;; ++turn) {
      const Place place = claim(turn);
      load_strip(place);
      if (!place.exists()) break;
      if (turn > 0) order_.reopen();
      if (place.panel > job_.first_panel) load_panels(place);
    }
  }

 private:
  // The first block draws a ticket for both.
  __forceinline__ Place claim(unsigned turn) const {
    if (lane() == 0 && block_rank() == 0) {
      share(shared().places[turn % 2], job_.place_of(atomicAdd(job_.tickets, 1)), signals().claimed);
    }
    if (lane() == 0 && block_rank() == 1) signals().claimed.expect(sizeof(Place));
    __syncwarp();
    if (block_rank() == 1) signals().claimed.wait(turn);
    return place_of_turn(turn);
  }

  // Both halves pass through the first bay. Rows above the matrix read as zeros. After the last strip, the workers get
  // a bay with nothing new in it.
  __forceinline__ void load_strip(Place place) const {
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      if (lane() == 0) {
        signals().columns_loaded.expect(place.exists() ? sizeof(Columns) : 0);
        auto* bands = reinterpret_cast<Tile<float, kWidth, kWidth>*>(&bay(order_.first()));
        const int column = job_.column(place.panel + half);
#pragma unroll 1
        for (int band = 0; place.exists() && band < kBands; ++band) {
          load_tile(bands[band], signals().columns_loaded, job_.a_map, place.matrix, job_.row(band), column,
                    Evict::first);
        }
      }
      __syncwarp();
      signals().taken.wait(half);
      __syncwarp();
    }
  }

  // Returns the first panel of the matrix that has not been posted.
  __forceinline__ int look(int matrix) const {
    const int panel = job_.first_panel + lane();
    const bool posted = panel < kPanels && acquire_flag(job_.flag(matrix, panel)) != 0;
    const int end = job_.first_panel + __ffs(__ballot_sync(kFullWarp, !posted)) - 1;
    __syncwarp();
    show_to_bulk_loads();
    return end;
  }

  // By one lane.
  __forceinline__ void load_t(Place place, int panel, Barrier& barrier) const {
    load_bulk(&t_of(panel), job_.t(place.matrix, panel), sizeof(PackedBand), barrier, job_.policy(place));
  }

  // By one lane, to the first bay.
  __forceinline__ void load_panel(Place place, int panel) const {
    const int top = first_band(panel), bytes = (kBands - top) * sizeof(PackedBand);
    const bool with_t = panel > job_.first_panel;
    Barrier& barrier = signals().loaded[panel & 1];
    barrier.expect(bytes + with_t * sizeof(PackedBand));
    load_bulk(bay(order_.first()).v.values[top * kWidth], job_.t(place.matrix, panel) - (kBands - top), bytes, barrier,
              job_.policy(place));
    if (with_t) load_t(place, panel, barrier);
  }

  // Loads the panels on a strip's left, and returns when the first bay is free for the next strip. At the start, the
  // strip before is still being factored, and has the other two bays and the places for T.
  __forceinline__ void load_panels(Place place) {
    const int first = job_.first_panel;
    int posted = first;
#pragma unroll 1
    for (int panel = first;; ++panel) {
      if (panel == first + 1) {
        signals().v_stored.wait(1);
        if (lane() == 0) {
          signals().first_t_loaded.expect(sizeof(PackedBand));
          load_t(place, first, signals().first_t_loaded);
        }
      }
      if (panel == first + 2) signals().panel_stored.wait(1);
      if (panel >= first + 2) signals().weighed.wait(panel);
      __syncwarp();
      if (panel == place.panel || (panel == first + kPanelsOfBlank && __all_sync(kFullWarp, shared().blank))) break;
      while (posted <= panel) keep_waiting(), posted = look(place.matrix);
      if (lane() == 0) load_panel(place, panel);
      __syncwarp();
      order_.rotate();
    }
  }

  const Job& job_;
  BayOrder order_ = kFirstOrder;
};
