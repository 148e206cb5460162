// The order in which teams visit the strips, and where a strip stays between two visits.
//
// While the first panels are factored, a strip has few to apply, and most teams would wait for the chain. The last
// strips have so many that the chain would wait for them. So the last strips get a first visit early on, which applies
// the panels that are there by then, and parks the strip. A visit waits only for those before it in the order.
#pragma once

#include "strips/scaling.cuh"

HONE_KNOB(kFewestPanels, 3, {2, 3, 4, 6, 8});  // that are worth a first visit

// It applies the panels from `first` up to `end`, and then parks the strip or finishes it.
struct Visit {
  int strip, first, end;
  bool parks = false;

  __forceinline__ bool resumes() const { return first > 0; }
};

// Visit `step` of the strips + parked that a matrix gets. From strip kFewestPanels on, first visits take every second.
__forceinline__ Visit visit_of(int step, int strips, int parked) {
  const int ahead = strips - parked - kFewestPanels;  // of a parked strip, over the first panel that it lacks
  const int since = max(step - kFewestPanels, 0), strip = step - min((since + 1) / 2, parked);
  if (since % 2 == 1 && since < 2 * parked) return {strip + ahead, 0, strip, true};
  return {strip, strip >= strips - parked ? strip - ahead : 0, strip};
}

// The room that a block's part of a parked strip takes, in floats.
constexpr int words_of_parking(int warps, int slots) { return 32 * (warps * slots * 16 + sizeof(ColumnSizes) / 4); }

// A block's registers, as they are, and a flag.
template <typename Team>
class Parking {
 public:
  // `place` counts the parked strips of the whole batch.
  __forceinline__ Parking(float* room, int* flags, int64_t place)
      : room_(room + (place * Team::kBlocks + Team::rank()) * words_of_parking(Team::kWarps, Team::kSlots)),
        flag_(flags + place * Team::kBlocks + Team::rank()) {}

  __forceinline__ void park(RegisterTile (&strip)[Team::kSlots], const ColumnSizes& sizes) const {
#pragma unroll
    for (int i = 0; i < kQuads; ++i) {
      const float(&x)[4] = strip[i / 4].sums[i / 2 % 2][i % 2];
      store_once(quad(i), {x[0], x[1], x[2], x[3]});
    }
    if (warp() == 0) own_sizes() = sizes;
    __syncthreads();
    if (threadIdx.x == 0) release_flag(flag_, 1);
  }

  __forceinline__ ColumnSizes resume(RegisterTile (&strip)[Team::kSlots]) const {
    while (acquire_flag(flag_) == 0) keep_waiting();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kQuads; ++i) {
      const Vector<float, 4> x = load_once(quad(i));
#pragma unroll
      for (int e = 0; e < 4; ++e) strip[i / 4].sums[i / 2 % 2][i % 2][e] = x[e];
    }
    return own_sizes();
  }

 private:
  static constexpr int kQuads = 4 * Team::kSlots, kThreads = 32 * Team::kWarps;

  __forceinline__ float* quad(int i) const { return room_ + 4 * threadIdx.x + 4 * i * kThreads; }
  __forceinline__ ColumnSizes& own_sizes() const {
    return reinterpret_cast<ColumnSizes*>(room_ + 4 * kQuads * kThreads)[lane()];
  }

  float* room_;
  int* flag_;
};
