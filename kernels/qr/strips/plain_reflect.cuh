// Applies earlier panels to a strip in shared memory, one reflector at a time and in FP32. A lane has a column.
//
// The reflectors come from the outputs, because their packed form has lost bits. This is slow, and rarely needed.
#pragma once

#include "strips/mailbox.cuh"

// `h` and `tau` are those of the strip's matrix.
template <typename Team>
__forceinline__ void reflect_plainly(Slot (&slots)[Team::kSlots], int first, int panels, Mailbox<Team>& mailbox,
                                     const float* h, const float* tau, int n, ColumnReducer<Team::kWarps>& reducer) {
#pragma unroll 1
  for (int j = first * kWidth; j < panels * kWidth; ++j) {
    if (j % kWidth == 0) mailbox.wait_for_outputs(j / kWidth);
    const Slots rows = mailbox.slots(j / kWidth);
    const auto for_rows = [&](auto visit) {
#pragma unroll 1
      for (int slot = rows.first; slot < rows.end; ++slot) {
        const int row = Team::tile(slot) * kTileRows + lane() % kTileRows;
        const float v = row > j && row < n ? h[row * n + j] : row == j;
#pragma unroll
        for (int i = 0; i < kTileRows; ++i) visit(slots[slot].plain.at(i, lane()), __shfl_sync(kFullWarp, v, i));
      }
    };
    float dot = 0;
    for_rows([&](float entry, float v) { dot = fmaf(entry, v, dot); });
    const float weight = tau[j] * reducer.template reduce<Team>(j, {dot, 0}).x;
    for_rows([&](float& entry, float v) { entry = fmaf(-weight, v, entry); });
  }
}
