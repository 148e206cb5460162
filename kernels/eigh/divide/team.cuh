// The blocks that reduce one matrix: where they keep things, and the two exchanges that each row takes.
//
// Tiles and bands are dealt to the blocks in turn. First every tile posts its sums to the inboxes of its two bands.
// Then the warp that owns a band adds them up, and publishes the totals to all blocks. A team is one block, a cluster,
// or a row of a cooperative grid, which exchanges through global memory.
#pragma once

#include <hone/sync.cuh>

#include "divide/tile.cuh"

namespace divide {

// 1: a cluster's stores signal their arrival themselves. 0: plain stores, and a cluster barrier for each exchange.
HONE_KNOB(kSignalledStores, 1, {0, 1});

constexpr int kGridTeam = 0;  // in place of a cluster's size

// An inbox has `bands + 2` slots: the band's part of the last live row, and then one for each tile's sums. The diagonal
// tile posts twice.
struct alignas(16) Slot {
  float entries[kSide];
};

using Pair = Vector<float, 2>;

struct BandTotals {
  Pair rows[kSide];  // the entries of A x and of A's last live row
  Pair dots;         // the band's shares of x'A x, and of x'x without the pivot
};

// Offsets in bytes. The exchange is in shared memory, or for a grid team in global memory.
struct TeamLayout {
  static constexpr int kVectors = 32;  // after the barriers

  int places, exchange, tiles;  // in shared memory
  int totals, exchange_bytes;   // in the exchange, after the inboxes

  constexpr TeamLayout(int cluster, int blocks, int bands) {
    const int inboxes = cluster == kGridTeam ? bands : ceil_div(bands, cluster);
    totals = inboxes * (bands + 2) * int{sizeof(Slot)};
    exchange_bytes = round_up(totals + (cluster > 1 ? 2 : 1) * bands * int{sizeof(BandTotals)}, 128);
    places = kVectors + bands * int{sizeof(BandVectors)};
    exchange = round_up(places + ceil_div(tiles_in(bands), blocks) * int{sizeof(Place)}, 128);
    tiles = exchange + (cluster == kGridTeam ? 0 : exchange_bytes);
  }
};

// Stores to the same place in a peer, whose copy of the barrier must expect() the bytes.
template <int kCount>
__forceinline__ void store_signalled(Vector<float, kCount>* to, Vector<float, kCount> value, Barrier& barrier,
                                     int rank) {
#ifdef HONE_EMULATOR
  *in_peer(to, rank) = value;
  in_peer(&barrier, rank)->receive(sizeof(value));
#else
  unsigned there, signal;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(there) : "r"(shared_address(to)), "r"(rank));
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(signal) : "r"(shared_address(&barrier)), "r"(rank));
#define DIVIDE_STORE "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes"
  if constexpr (kCount == 1) {
    asm volatile(DIVIDE_STORE ".f32 [%0], %2, [%1];" ::"r"(there), "r"(signal), "f"(value[0]) : "memory");
  } else if constexpr (kCount == 2) {
    asm volatile(DIVIDE_STORE ".v2.f32 [%0], {%2, %3}, [%1];" ::"r"(there), "r"(signal), "f"(value[0]), "f"(value[1])
                 : "memory");
  } else {
    asm volatile(DIVIDE_STORE ".v4.f32 [%0], {%2, %3, %4, %5}, [%1];" ::"r"(there), "r"(signal), "f"(value[0]),
                 "f"(value[1]), "f"(value[2]), "f"(value[3])
                 : "memory");
  }
#undef DIVIDE_STORE
#endif
}

// With signalled stores, no barrier spans the cluster. An inbox is free again once its totals are out, which every
// block waits for. A block may get the next step's totals while it reads this step's, so those alternate between two
// places. It cannot fall further behind, because the plan leaves every block a live tile.
template <int kCluster>
class Team {
 public:
  static __forceinline__ int size() { return kCluster == kGridTeam ? gridDim.x : kCluster; }
  static __forceinline__ int rank() { return kCluster == 1 ? 0 : blockIdx.x; }

  // How many of the first `count` tiles or bands are this block's, and which is its i-th.
  static __forceinline__ int share_of(int count) { return static_cast<unsigned>(count - rank() + size() - 1) / size(); }
  static __forceinline__ int own(int i) { return i * size() + rank(); }

  // A grid team needs its part of `exchanges`, and a count of `arrivals` that starts at zero.
  __forceinline__ Team(const TeamLayout& layout, int bands, char* exchanges, int* arrivals)
      : bands_(bands), arrivals_(arrivals) {
    char* exchange = kCluster == kGridTeam ? exchanges + int64_t{layout.exchange_bytes} * blockIdx.y
                                           : dynamic_shared<char>() + layout.exchange;
    slots_ = reinterpret_cast<Slot*>(exchange);
    totals_ = reinterpret_cast<BandTotals*>(exchange + layout.totals);
    if (kSignalled && threadIdx.x == 0) {
      for (int i = 0; i < 3; ++i) dynamic_shared<Barrier>()[i].init(1);
    }
  }

  // Comes before the first step, and after the last.
  __forceinline__ void meet() const { kCluster > 1 ? cluster_sync() : __syncthreads(); }

  __forceinline__ void begin_step(int live_bands) const {
    if (!kSignalled || threadIdx.x != 0) return;
    posts_barrier().expect(share_of(live_bands) * (live_bands + 2) * sizeof(Slot));
    totals_barrier().expect(live_bands * sizeof(BandTotals));
  }

  template <int kCount>
  __forceinline__ void post(unsigned band, int slot, int entry, Vector<float, kCount> value) const {
    auto* to = reinterpret_cast<Vector<float, kCount>*>(inbox(band)[slot].entries + entry);
    send(to, value, posts_barrier(), band % kInboxHolders);
  }

  // All threads call it, but the inboxes are complete only for those that `read`.
  __forceinline__ void wait_for_posts(bool reads) const {
    if constexpr (kSignalled) {
      if (reads) posts_barrier().wait(step_);
    } else {
      full_barrier(2 * step_ + 1);
    }
  }

  __forceinline__ Slot* inbox(unsigned band) const { return slots_ + band / kInboxHolders * (bands_ + 2); }

  // By a whole warp, whose lanes have one row each and agree on the dots.
  __forceinline__ void publish(int band, int row, Pair entries, Pair dots) const {
    BandTotals& to = totals()[band];
#pragma unroll
    for (int peer = 0; peer < kInboxHolders; ++peer) send(&to.rows[row], entries, totals_barrier(), peer);
    if (lane_index() < kInboxHolders) send(&to.dots, dots, totals_barrier(), lane_index());
  }

  // It is also a barrier of the block.
  __forceinline__ void wait_for_totals() const {
    if constexpr (kSignalled) {
      __syncthreads();
      totals_barrier().wait(step_ >> 1);
    } else {
      full_barrier(2 * step_ + 2);
    }
  }

  __forceinline__ BandTotals* totals() const { return totals_ + (kSignalled ? (step_ & 1) * bands_ : 0); }

  __forceinline__ void end_step() {
    __syncthreads();
    ++step_;
  }

 private:
  static constexpr bool kSignalled = kCluster > 1 && kSignalledStores;
  static constexpr int kInboxHolders = kCluster == kGridTeam ? 1 : kCluster;

  __forceinline__ Barrier& posts_barrier() const { return dynamic_shared<Barrier>()[2]; }
  __forceinline__ Barrier& totals_barrier() const { return dynamic_shared<Barrier>()[step_ & 1]; }

  template <typename T>
  __forceinline__ void send(T* to, T value, Barrier& barrier, int peer) const {
    if constexpr (kSignalled) {
      store_signalled(to, value, barrier, peer);
    } else if constexpr (kCluster > 1) {
      *in_peer(to, peer) = value;
    } else {
      *to = value;
    }
  }

  // `count` is the number of such barriers so far, with this one.
  __forceinline__ void full_barrier(int count) const {
    meet();
    if constexpr (kCluster == kGridTeam) {
      if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrivals_, 1);
        while (acquire_flag(arrivals_) < count * size()) keep_waiting();
      }
      __syncthreads();
    }
  }

  int bands_, step_ = 0;
  int* arrivals_;
  Slot* slots_;
  BandTotals* totals_;
};

}  // namespace divide
