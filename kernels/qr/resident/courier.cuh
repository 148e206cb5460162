// One thread of each block brings in the panels of the blocks on its left, and then sends out the block's own.
#pragma once

#include "resident/layout.cuh"

namespace resident {

// The last two bits of a panel's flag. The others are those of Memory::norm1.
enum Sent { kPanelSent = 1, kSolverSent = 2, kSentBits = 3 };

// A matrix's flags in global memory.
struct Flags {
  int sent[kMostPanels];
  int judged;   // counts the blocks that have checked their guards, and in units of kFailure those that failed
  int written;  // after a failure, counts the blocks that have stopped writing
};
constexpr int kFailure = 256;

__forceinline__ void receive(void* shared, const void* global, int bytes, Barrier& event) {
  event.expect(bytes);
  load_bulk(shared, global, bytes, event);
}

__forceinline__ void send(void* global, const void* shared, int bytes, int* flag, int value) {
  store_bulk(global, shared, bytes);
  commit_bulk_stores();
  wait_for_bulk_stores();
  release_flag(flag, value);
}

__forceinline__ int await(const int* flag, Sent sent) {
  int value;
  while (((value = acquire_flag(flag)) & kSentBits) < sent) keep_waiting();
  show_to_bulk_loads();
  return value & ~kSentBits;
}

__forceinline__ void doze() {
  keep_waiting();
#ifndef HONE_EMULATOR
  __nanosleep(100);
#endif
}

template <int kPanels>
__forceinline__ void carry_messages(Memory& memory, Message* mail, Flags& flags, int first_own) {
  const auto bytes_of = [](int k) -> int { return (kPanels - k) * sizeof(SplitSquare); };
#pragma unroll 1
  for (int k = 0; k < first_own; ++k) {
    Events& events = memory.events[k];
    events.released.arrive();
    memory.wait_for_room(k);
    const int norm1 = await(flags.sent + k, kPanelSent);
    if (k == 0) memory.norm1 = norm1;
    receive(memory.panel(k), mail[k].panel, bytes_of(k), events.panel);
    await(flags.sent + k, kSolverSent);
    receive(&memory.solver(k), &mail[k].solver, sizeof(Solver), events.r_inverse);
    events.top_inverse.arrive();  // it comes with r_inverse
  }

  const bool has_readers = first_own + kPanelsInBlock < kPanels;
#pragma unroll 1
  for (int k = first_own; k < min(first_own + kPanelsInBlock, kPanels - 1); ++k) {
    Events& events = memory.events[k];
    if (has_readers) {
      events.panel.wait(0);
      const int norm1 = memory.norm1 & ~kSentBits;
      send(mail[k].panel, memory.panel(k), bytes_of(k), flags.sent + k, norm1 | kPanelSent);
      events.r_inverse.wait(0), events.top_inverse.wait(0);
      send(&mail[k].solver, &memory.solver(k), sizeof(Solver), flags.sent + k, norm1 | kSolverSent);
    }
    events.released.arrive();
  }
}

// Tells the block whether a guard has failed in any of the matrix's blocks, while it still writes its last results.
template <int kPanels>
__forceinline__ void exchange_verdicts(Memory& memory, Flags& flags, int first_own) {
  memory.unloaded.wait(0);
  if (const int end = min(first_own + kPanelsInBlock, kPanels - 1); end > first_own) {
    memory.events[end - 1].u_inverse.wait(0);
  }
  const int vote = 1 + memory.failed * kFailure;
  int votes = atomicAdd(&flags.judged, vote) + vote;
  for (; votes % kFailure < gridDim.y; votes = acquire_flag(&flags.judged)) doze();
  memory.failed = votes >= kFailure;
  memory.judged.arrive();
}

}  // namespace resident
