// Householder's steps on the columns that a team holds, which give R and the reflectors' records.
//
// A step takes the top row off the columns and moves the rest up, at no cost, as each update writes to the register
// above. So the pivot is always at index 0, and steps can be the turns of a loop although the columns are registers.
#pragma once

#include <hone/math.cuh>

#include "tiny/copies.cuh"
#include "tiny/reflection.cuh"

namespace tiny {

template <Layout kLayout>
class Factorizer {
 public:
  // Takes this lane's columns from its team's matrix in `shared`, and scales them. Spare rows are zero. Spare columns
  // repeat the last one: they reach neither the true columns of R nor those of Q, which all lie to their left.
  __forceinline__ Factorizer(float* shared, const float* matrix, int m, int n) : shared_(shared), k_(min(m, n)) {
    const int first = min(member(), n - 1), to_last = min(member() + (kSlots - 1) * kLanes, n - 1) - first;
    const float* row = matrix + first;
#pragma unroll
    for (int i = 0; i < kRows; ++i, row += n) {
      row = held_shared(row);
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) {
        columns_[slot][i] = i < m ? row[slot < kSlots - 1 ? slot * kLanes : to_last] : 0;
      }
    }
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      const float magnitude = pairwise<kRows>([&](int i) { return fabsf(columns_[slot][i]); });
      const PowerOfTwo power = normalizer<kScaledExponent>(magnitude);
#pragma unroll
      for (int i = 0; i < kRows; ++i) columns_[slot][i] *= power.scale;
      unscale_[slot] = power.unscale;
    }
    __syncwarp();  // records and sheets now take the matrices' place
  }

  // Runs the stages from row kTop on. A slot of R leaves as soon as it is complete, under cover of the later steps.
  template <int kTop = 0>
  __forceinline__ void factor(const Output& r, bool keep_records) {
    constexpr int kNext = kTop + kLayout.stage(), kSlot = kTop / kLanes;
    run_stage<kTop>(keep_records);
    if constexpr (kNext == kLayout.steps()) {
      send_slots<kSlot, kSlots>(r);
    } else {
      if constexpr (kNext % kLanes == 0) send_slots<kSlot, kSlot + 1>(r);
      factor<kNext>(r, keep_records);
    }
  }

 private:
  static constexpr int kRows = kLayout.rows, kLanes = kLayout.lanes, kSlots = kLayout.slots;

  static __forceinline__ int member() { return own_lane() % kLanes; }

  template <int kTop>
  __forceinline__ void run_stage(bool keep_records) {
    constexpr int kHeight = kRows - kTop, kPivotSlot = kTop / kLanes, kPitch = sheet_pitch(kLayout.r_height());
    constexpr Layout layout = kLayout;
    float* record = first_record<kLayout, kTop>(shared_);
    float* r_row = shared_ + kTop * kPitch + own_lane();
    const int end = kTop % kLanes + layout.steps_in_stage(kTop, k_);
#pragma unroll 1
    for (int owner = kTop % kLanes; owner < end; ++owner, record += record_size(kHeight), r_row += kPitch) {
      const float* column = columns_[kPivotSlot];
      const Pivot pivot(column[0], dot<kHeight - 1>(column + 1, column + 1));
      const auto reflection = Reflection<kHeight>::template from_member<kLanes>(owner, column, pivot);
      if (keep_records && member() == 0) store(record, reflection.u);
#pragma unroll
      for (int slot = kPivotSlot; slot < kSlots; ++slot) {
        float entry = reflection.reflect_and_pop(columns_[slot]);
        if (slot == kPivotSlot) entry = member() > owner ? entry : member() == owner ? pivot.beta : 0;
        r_row[layout.r_sheet(slot)] = entry * unscale_[slot];
      }
    }
  }

  template <int kSlot, int kEnd>
  __forceinline__ void send_slots(const Output& r) const {
    constexpr int kSheet = kLayout.r_sheet(kSlot);
    send_sheet<kLanes, kLayout.r_height(), kLayout.r_rows(kSlot)>(r, shared_ + kSheet, kSlot * kLanes);
    if constexpr (kSlot + 1 < kEnd) send_slots<kSlot + 1, kEnd>(r);
  }

  float* shared_;
  int k_;
  float columns_[kSlots][kRows], unscale_[kSlots];
};

}  // namespace tiny
