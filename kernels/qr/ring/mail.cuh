// How a panel reaches the other blocks of its matrix, through global memory.
//
// The body goes ahead, behind a flag. The chain waits for the head, so that has no flag and no fence: its place is
// marked as blank before the body is sent, and the readers look at it until no word is blank.
#pragma once

#include <cooperative_groups.h>

#include "ring/layout.cuh"

namespace ring {

// A factorer's share of a head: twice eight rows of the top of Y, or of the square that has M.
struct Head {
  Halves eights[2];
};

// No conversion gives these two signalling NaNs of FP16. In FP32 it is negative, which no measure is.
constexpr uint32_t kBlank = 0xfc01fc01;

struct alignas(128) Mail {
  SplitSquare body[kLast];
  SplitSquare reflectors[kPanels + 1];  // T and V, of a panel that is not safe
  Piece head[4][kGroupThreads];
  Measures measures[kWidth];
  alignas(128) int body_sent;
  int reflectors_sent;
};

// A barrier of the grid must follow.
__forceinline__ void clear_flags(Mail& mail) { mail.body_sent = mail.reflectors_sent = 0; }

// A barrier of the grid. For a block that only passes by, it is one of that block alone.
__forceinline__ void meet_grid(bool passes_by) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
#ifdef HONE_EMULATOR
  grid.sync();
#else
  passes_by ? void(grid.barrier_arrive()) : grid.sync();
#endif
}

__forceinline__ Piece load_relaxed(const Piece& from) {
#ifdef HONE_EMULATOR
  return from;
#else
  Piece piece;
  asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(piece[0]), "=r"(piece[1]), "=r"(piece[2]), "=r"(piece[3])
               : "l"(&from)
               : "memory");
  return piece;
#endif
}

__forceinline__ void store_relaxed(uint32_t& to, uint32_t word) {
#ifdef HONE_EMULATOR
  atomicExch(&to, word);
#else
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(&to), "r"(word) : "memory");
#endif
}

__forceinline__ void store_relaxed(Piece& to, const Piece& piece) {
#ifdef HONE_EMULATOR
  for (int i = 0; i < 4; ++i) store_relaxed(to[i], piece[i]);
#else
  asm volatile("st.relaxed.gpu.global.v4.u32 [%0], {%1, %2, %3, %4};"
               :
               : "l"(&to), "r"(piece[0]), "r"(piece[1]), "r"(piece[2]), "r"(piece[3])
               : "memory");
#endif
}

// By one thread, which returns once the body has left shared memory.
__forceinline__ void send_body(Mail& mail, PanelSquares panel, int k) {
  store_bulk(mail.body, &panel[k + 1], (kLast - k) * sizeof(SplitSquare));
  commit_bulk_stores(), wait_for_bulk_stores();
  release_flag(&mail.body_sent, 1);
}

// By a whole warp. It awaits the flag and starts the copy, which counts as one arrival at `event`.
__forceinline__ void receive_squares(const int& sent, const SplitSquare* from, SplitSquare* to, int count,
                                     Barrier& event) {
  while (!__all_sync(kFullWarp, acquire_flag(&sent))) keep_waiting();
  if (lane() == 0) {
    event.expect(count * sizeof(SplitSquare));
    show_to_bulk_loads(), load_bulk(to, from, count * sizeof(SplitSquare), event);
  }
  __syncwarp();
}

// The rest is for all factorers.
__forceinline__ void send_head(Seat seat, Mail& mail, const Head& head) {
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    store_relaxed(mail.head[2 * i][seat.member()], head.eights[i].high);
    store_relaxed(mail.head[2 * i + 1][seat.member()], head.eights[i].low);
  }
}

__forceinline__ void send_measure(float& in_mail, float& in_tables, float measure) {
  store_relaxed(reinterpret_cast<uint32_t&>(in_mail), __float_as_uint(measure));
  in_tables = measure;
}

__forceinline__ void blank_mail(Seat seat, Mail& mail) {
  const Piece blank = {kBlank, kBlank, kBlank, kBlank};
  send_head(seat, mail, {{{blank, blank}, {blank, blank}}});
  store_relaxed(reinterpret_cast<uint32_t*>(mail.measures)[seat.member()], kBlank);
}

__forceinline__ bool is_filled(const Piece& piece) {
  return (piece[0] != kBlank) & (piece[1] != kBlank) & (piece[2] != kBlank) & (piece[3] != kBlank);
}

// It also looks at the measures of this lane's spot, which are sent a little later.
__forceinline__ Head await_head(Seat seat, const Mail& mail, Piece& measures) {
  const auto read = [&](int i) { return load_relaxed(mail.head[i][seat.member()]); };
  for (;; keep_waiting()) {
    const Head head = {{{read(0), read(1)}, {read(2), read(3)}}};
    measures = load_relaxed(reinterpret_cast<const Piece&>(mail.measures[seat.lane]));
    bool filled = true;
#pragma unroll
    for (const Halves& halves : head.eights) filled &= is_filled(halves.high) & is_filled(halves.low);
    if (__all_sync(kFullWarp, filled)) return head;
  }
}

__forceinline__ Measures await_measures(Seat seat, const Mail& mail, Piece seen) {
  while (!__all_sync(kFullWarp, is_filled(seen))) {
    keep_waiting(), seen = load_relaxed(reinterpret_cast<const Piece&>(mail.measures[seat.lane]));
  }
  const auto real = [&](int i) { return __uint_as_float(seen[i]); };
  return {{real(0), real(1)}, real(2), real(3)};
}

}  // namespace ring
