// The roles of a block's warps, from loading the matrix to the verdict of the guards.
#pragma once

#include <hone/opaque.cuh>

#include <cooperative_groups.h>

#include <hone/wgmma.cuh>

#include "resident/holder.cuh"

namespace resident {

constexpr int kHolderThreads = 2 * 128, kThreads = kHolderThreads + 2 * 128;

// One thread of each of the first warps does this for panel k, since barriers are set up one at a time.
__forceinline__ void init_events(Events& events, int k, int first_own, int warpgroups) {
  const bool is_own = k >= first_own;     // else the courier stands in for all that make the panel
  events.panel.init(is_own ? 4 + 4 : 1);  // the holders, and the warps that last read the tables
  events.r_inverse.init(is_own ? 2 : 1), events.top_inverse.init(is_own ? 2 : 1);
  events.u_inverse.init(4 + 2);
  events.released.init(4 * (warpgroups - (k > first_own)) + 1);  // the holders that apply it, and the courier
}

// One thread starts the copy of a warpgroup's columns.
template <int kPanels>
__forceinline__ void load_input(Memory& memory, const TensorMap& a, int first_own, int own) {
  const int first = first_own + 2 * own, sides = min(2, kPanels - first);
  memory.loaded[own].expect(sides * kPanels * sizeof(InputSquare));
#pragma unroll 1
  for (int side = 0; side < sides; ++side) {
    auto& strip = reinterpret_cast<Tile<float, kPanels * kPairs, kWidth>(&)[2]>(memory.input[1 - own][side]);
    load_tile(strip[0], memory.loaded[own], a, blockIdx.x, 0, (first + side) * kWidth);
    load_tile(strip[1], memory.loaded[own], a, blockIdx.x, kPanels * kPairs, (first + side) * kWidth);
  }
}

// The work of the four warps that eliminate.
template <int kPanels>
__forceinline__ void eliminate_panels(Memory& memory, int first_own, float* h, float* tau) {
  constexpr int kN = kPanels * kWidth;
  const int part = uniform(warp() % 4);
#pragma unroll 1
  for (int k = first_own; k < min(first_own + kPanelsInBlock, kPanels - 1); ++k) {
    Events& events = memory.events[k];
    announce(events.panel);
    events.panel.wait(0);
    if (part < 2) {
      eliminate_gram(memory.tables);
    } else {
      invert_top(memory.top_of(k), memory.tables, memory.solver(k));
      show_to_async_units(), announce(events.top_inverse);
    }
    events.r_inverse.wait(0), events.top_inverse.wait(0);
    const float growth = write_top(part, memory.tables, memory.solver(k), memory.unscale[k - first_own][lane()],
                                   memory.u_inverse[k - first_own], h + k * kWidth * (kN + 1), kN, tau + k * kWidth);
    memory.require(growth <= kMostOfUInverse);
    show_to_async_units(), announce(events.u_inverse);
  }
}

// That of the two that record R.
template <int kPanels>
__forceinline__ void record_panels(Memory& memory, int first_own, int odd) {
#pragma unroll 1
  for (int k = first_own; k < min(first_own + kPanelsInBlock, kPanels - 1); ++k) {
    Events& events = memory.events[k];
    events.panel.wait(0);
    const float weight = memory.tables.gram[lane()][lane()] + kLeastWeight;
    if (odd) memory.tables.weight[lane()] = weight;
    const float growth = record_cholesky(odd, memory.tables, memory.solver(k).r_inverse);
    show_to_async_units(), announce(events.r_inverse);
    memory.require(warp_reduce(growth * weight) <= kMostOfRInverse);
    announce(events.u_inverse);  // which is also when all of the panel's guards are checked
  }
}

// The grid is matrices x blocks of a matrix, in a cooperative launch.
// `a` has tiles of half a matrix's rows, and `tolerance` is the bound on the factor's error over the matrix's 1-norm.
// If a guard fails, the first kHolderThreads of each of the matrix's blocks call redo(). The other threads have ended.
template <int kPanels, typename Redo>
__forceinline__ void factor(const TensorMap& a, float* h, float* tau, Message* mail, Flags* all_flags, float tolerance,
                            Redo redo) {
  constexpr int kN = kPanels * kWidth;
  Memory& memory = *shuffled_shared(dynamic_shared<Memory>());
  const int matrix = blockIdx.x, first_own = blockIdx.y * kPanelsInBlock, warpgroups = first_own + 2 < kPanels ? 2 : 1;
  const int role = uniform(warp());
  constexpr int kRecorders = 12, kCourier = 14;  // warps
  Flags& flags = all_flags[matrix];
  h += matrix * kN * kN, tau += matrix * kN;

  if (lane() == 0) {
    if (role < kPanels) init_events(memory.events[role], role, first_own, warpgroups);
    if (role == kRecorders) {
      memory.unloaded.init(4 * warpgroups), memory.judged.init(1);
      memory.norm1 = memory.norm1_needed[0] = memory.norm1_needed[1] = memory.failed = 0;
    }
    if (role == kCourier) memory.loaded[0].init(1), memory.loaded[1].init(1);
    show_to_async_units();
    if (role == kCourier && first_own == 0) load_input<kPanels>(memory, a, 0, 0);
  }
  if (blockIdx.y + 1 == gridDim.y && threadIdx.x == kThreads - 1) flags = {};
  cooperative_groups::this_grid().sync();  // which also gives the first panel's input a head start

  if (const int warpgroup = role / 4; warpgroup < 2) {
    grow_registers<208>();
    if (warpgroup < warpgroups) Holder<kPanels>(memory, first_own / 2 + warpgroup, h).run(tau, tolerance);
    memory.judged.wait(0);
    if (uniform(memory.failed) == 0) return;
    __syncthreads();
    if (threadIdx.x == 0) __threadfence(), atomicAdd(&flags.written, 1);
    while (acquire_flag(&flags.written) < gridDim.y) keep_waiting();
    __syncwarp();
    redo();
  } else if (warpgroup == 2) {
    shrink_registers<64>();
    eliminate_panels<kPanels>(memory, first_own, h, tau);
  } else {
    shrink_registers<32>();
    if (role < kCourier) record_panels<kPanels>(memory, first_own, role - kRecorders);
    if (role == kCourier && lane() == 0) {
#pragma unroll 1
      for (int own = first_own == 0; own < warpgroups; ++own) load_input<kPanels>(memory, a, first_own, own);
      carry_messages<kPanels>(memory, mail + matrix * kPanels, flags, first_own);
      exchange_verdicts<kPanels>(memory, flags, first_own);
    }
  }
}

}  // namespace resident
