// Q from the reflectors' records. They are applied from the last to the first, and each adds a row on top of the
// columns, which is that row of the identity. A column is zero until its own reflector comes.
#pragma once

#include "tiny/copies.cuh"
#include "tiny/reflection.cuh"

namespace tiny {

constexpr int kSlotsTogether = 2;  // the stores of one group of slots run under the arithmetic of the next

// Applies the stage at row kTop, and all before it, to kCount slots from kFirst on.
template <Layout kLayout, int kTop, int kFirst, int kCount, int kRows>
__forceinline__ void reflect_backwards(float (&columns)[kCount][kRows], float* shared, int k) {
  constexpr int kHeight = kRows - kTop, kLanes = kLayout.lanes, kPivotSlot = kTop / kLanes;
  constexpr Layout layout = kLayout;
  const float* records = first_record<kLayout, kTop>(shared);
#pragma unroll 1
  for (int step = layout.steps_in_stage(kTop, k) - 1; step >= 0; --step) {
    const Reflection<kHeight> reflection{load<record_size(kHeight)>(records + step * record_size(kHeight))};
    const bool is_owner = own_lane() % kLanes == kTop % kLanes + step;
#pragma unroll
    for (int slot = std::max(kFirst, kPivotSlot); slot < kFirst + kCount; ++slot) {
      reflection.push_and_reflect(slot == kPivotSlot && is_owner, columns[slot - kFirst]);
    }
  }
  if constexpr (kTop > 0) reflect_backwards<kLayout, kTop - kLayout.stage(), kFirst>(columns, shared, k);
}

// Forms and sends the slots before kEnd. The team's records must be visible.
template <Layout kLayout, int kEnd = kLayout.steps() / kLayout.lanes>
__forceinline__ void form_q(const Output& q, float* shared) {
  constexpr int kRows = kLayout.rows, kLanes = kLayout.lanes, kSheet = kLayout.q_sheet();
  constexpr int kCount = std::min(kEnd, kSlotsTogether), kFirst = kEnd - kCount;
  float columns[kCount][kRows] = {};
  reflect_backwards<kLayout, kEnd * kLanes - kLayout.stage(), kFirst>(columns, shared, q.columns);

  float* sheet = shared + kSheet;
#pragma unroll
  for (int slot = 0; slot < kCount; ++slot) {
    // Like reflectors round alike, so a column that passes through many drifts from norm 1. This takes it back.
    const float* column = columns[slot];
    const float growth = fmaf(dot<kRows>(column, column), -0.5f, 0.5f);
    __syncwarp();  // what was in the sheet has been read
#pragma unroll
    for (int i = 0; i < kRows; ++i) sheet[i * sheet_pitch(kRows) + own_lane()] = fmaf(column[i], growth, column[i]);
    send_sheet<kLanes, kRows, kRows>(q, sheet, (kFirst + slot) * kLanes);
  }
  if constexpr (kFirst > 0) form_q<kLayout, kFirst>(q, shared);
}

}  // namespace tiny
