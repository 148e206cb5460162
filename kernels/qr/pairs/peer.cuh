// Messages to the other block of the pair.
#pragma once

#include "pairs/layout.cuh"

// Writes to the same `place` in the other block, and counts the bytes towards that block's `barrier`.
template <typename T>
__forceinline__ void send(T& place, const T& value, Barrier& barrier) {
  const int peer = block_rank() ^ 1;
#ifdef HONE_EMULATOR
  *in_peer(&place, peer) = value;
  in_peer(&barrier, peer)->receive(sizeof(T));
#else
  const auto mapped = [&](const void* own) {
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(own)), "r"(peer));
    return address;
  };
  const unsigned to = mapped(&place), counter = mapped(&barrier);
  const auto words = __builtin_bit_cast(Vector<uint32_t, sizeof(T) / 4>, value);
  if constexpr (sizeof(T) == 4) {
    asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %2, [%1];" ::"r"(to), "r"(counter),
                 "r"(words[0])
                 : "memory");
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [%0], {%2, %3}, [%1];" ::"r"(to),
                 "r"(counter), "r"(words[0]), "r"(words[1])
                 : "memory");
  } else {
    static_assert(sizeof(T) == 16);
    asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%2, %3, %4, %5}, [%1];" ::"r"(to),
                 "r"(counter), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
  }
#endif
}

// The same, in both blocks.
template <typename T>
__forceinline__ void share(T& place, const T& value, Barrier& barrier) {
  place = value;
  send(place, value, barrier);
}

// Follows the workers' last meeting for a panel.
__forceinline__ void vacate() {
  if (thread_from_here() == 0) {
    send(shared().token, 0, signals().vacated);
    signals().vacated.expect(sizeof(int));
  }
  __syncwarp();
}

// Until all that the other block had to say about a panel has arrived. Nothing about the next one is sent before, so
// one place and one barrier do for each kind of message.
__forceinline__ void await_peer(int panel) {
  signals().measured.wait(panel);
  signals().vacated.wait(panel);
}
