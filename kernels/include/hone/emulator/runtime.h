// What emulated code can ask of the scheduler that runs it. Both sides include this file.
#pragma once

#include <vector_types.h>

namespace hone::emulator {

// What a TensorMap holds here. Dimensions run from the innermost.
struct View {
  const char* base;
  long long sizes[5], strides[4];  // in elements and in bytes
  short box[5];
  short rank, element_bytes, swizzle;
};

// Where a byte of shared memory lies under a swizzle of 128 bytes.
constexpr long long swizzled(long long address) { return address ^ (address >> 7 & 7) << 4; }

struct Runtime {
  // Of the thread that is running.
  uint3 thread, block, block_size, grid_size;
  int lane;
  int cluster_rank;
  void* shared;

  // Zero threads means all of the block that have not returned.
  void (*barrier)(int id, int threads, bool wait);
  void (*cluster_barrier)();
  void* (*in_peer)(const void* shared, int rank);

  // Waits for the lanes in `mask`, and returns what each has offered: 32 slots of `bytes` bytes, at most 128.
  const void* (*exchange)(unsigned mask, const void* offer, int bytes);

  // A waiting thread polls, and one that changes what others may wait for reports progress.
  void (*poll)(bool on_global_memory);
  void (*progress)();

  // A copy lands only when it is waited for, so that a missing wait shows.
  void (*copy_async)(uint4* to, uint4 value);
  void (*commit_copies)();
  void (*wait_for_copies)(int pending);

  int products_in_flight;  // of wgmma, in all threads

  void (*unsupported)(const char* what);

  unsigned members;                    // the lanes that took part in the exchange that has just returned
  unsigned (*active_lanes)(int line);  // those that reach the same line before any lane can go on

  uint3 cluster_size;
  bool cooperative;
  void (*grid_barrier)();

  void (*copy_bytes_async)(void* to, const void* value, int bytes);  // at most 16
  void (*wait_for_previous_step)();
  void** (*own_pointer)();  // a place for the running thread alone, which is null at first
  void (*sleep)();          // a poll by a thread that may only be passing time
  void (*spin)();           // a poll by a thread that may only be in a long loop

  // Of a profile: see costs.h.
  void (*enter_phase)(unsigned phase);
  void (*count)(const void* code);
};

}  // namespace hone::emulator
