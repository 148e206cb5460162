// Sums C'V over the blocks of a team. Every block gets the same bits.
#pragma once

#include "strips/tiles.cuh"

constexpr int kShares = 4;  // so many warps of a block each sum eight columns of C

// For one column of C, lane 4g + t has [16 reflectors][8 reflectors][2t + 0 or 1].
struct Share {
  Vector<float, 4> halves[2];

  __forceinline__ Halves split(float scale) const { return split_halves(halves[0].values, halves[1].values, scale); }
};

struct SharedShare {
  Vector<float, 4> halves[2][32];

  __forceinline__ void put(const Share& share) {
    halves[0][lane()] = share.halves[0], halves[1][lane()] = share.halves[1];
  }
  __forceinline__ Share get() const { return {{halves[0][lane()], halves[1][lane()]}}; }
};

// The sum of term(0) to term(kCount - 1).
template <int kCount, typename Term>
__forceinline__ Share sum_shares(Term term) {
  Share total = term(0);
#pragma unroll
  for (int i = 1; i < kCount; ++i) {
    const Share part = term(i);
#pragma unroll
    for (int e = 0; e < 8; ++e) total.halves[e / 4][e % 4] += part.halves[e / 4][e % 4];
  }
  return total;
}

// Writes to the same `place` in another block, and counts the bytes towards that block's `barrier`.
__forceinline__ void send(int rank, Vector<float, 4>& place, const Vector<float, 4>& values, Barrier& barrier) {
#ifdef HONE_EMULATOR
  *in_peer(&place, rank) = values;
  in_peer(&barrier, rank)->receive(sizeof(values));
#elif __CUDA_ARCH__ >= 900
  asm volatile(
      "{ .reg .b32 to, barrier; mapa.shared::cluster.u32 to, %0, %2; mapa.shared::cluster.u32 barrier, %1, %2;"
      "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [to], {%3, %4, %5, %6}, [barrier]; }" ::"r"(
          shared_address(&place)),
      "r"(shared_address(&barrier)), "r"(rank), "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3])
      : "memory");
#endif
}

// Blocks send their shares to each other, which takes one trip. In a large team there is no room for them all, so
// there they meet at a barrier and then fetch.
constexpr bool sends_shares(int blocks) { return blocks <= 4; }

constexpr int places_for_share(int blocks) { return sends_shares(blocks) ? blocks - 1 : 1; }

constexpr int exchange_bytes(int blocks) {
  return blocks == 1 ? 0 : 2 * kShares * (places_for_share(blocks) * sizeof(SharedShare) + sizeof(Barrier));
}

// Rounds alternate between two places, since a peer may be one behind.
template <int kBlocks>
struct Exchange {
  static constexpr bool kSends = sends_shares(kBlocks);

  SharedShare shares[2][kShares][places_for_share(kBlocks)];
  Barrier arrived[2][kShares];

  // By one lane of each warp, before the team meets.
  __forceinline__ void init(int own_warp) {
    static_assert(sizeof(Exchange) == exchange_bytes(kBlocks));
    if (own_warp < kShares) arrived[0][own_warp].init(1), arrived[1][own_warp].init(1);
  }

  // Warp `index` of each block calls this, and in_transit() before it waits. The other warps call stand_by().
  template <typename InTransit>
  __forceinline__ Share sum(unsigned round, int index, const Share& mine, InTransit in_transit) {
    auto& places = shares[round % 2][index];
    if constexpr (kSends) {
      Barrier& barrier = arrived[round % 2][index];
      const unsigned rank = cluster_rank();
#pragma unroll
      for (int step = 1; step < kBlocks; ++step) {  // place i is for the block that is i + 1 ranks behind
        for (int half = 0; half < 2; ++half) {
          send((rank + step) % kBlocks, places[step - 1].halves[half][lane()], mine.halves[half], barrier);
        }
      }
      if (lane() == 0) barrier.expect((kBlocks - 1) * sizeof(SharedShare));
      in_transit();
      barrier.wait(round / 2);
      return sum_shares<kBlocks>([&](int i) {
        const int step = kBlocks == 2 ? i : (rank + kBlocks - i) % kBlocks;  // by rank, where the order matters
        return step == 0 ? mine : places[step - 1].get();
      });
    } else {
      places[0].put(mine);
      in_transit();
      cluster_sync_shared();
      return sum_shares<kBlocks>([&](int other) { return in_peer(places, other)->get(); });
    }
  }

  __forceinline__ void stand_by() {
    if (!kSends) cluster_sync_shared();
  }
};

template <>
struct Exchange<1> {
  __forceinline__ void init(int) {}

  template <typename InTransit>
  __forceinline__ Share sum(unsigned, int, const Share& mine, InTransit in_transit) {
    in_transit();
    return mine;
  }

  __forceinline__ void stand_by() {}
};
