// A warp's copies between global and shared memory. They move 16 bytes at a time where sizes and addresses allow it.
#pragma once

#include <cuda_pipeline.h>

#include <hone/memory.cuh>
#include <hone/opaque.cuh>

#include "tiny/layout.cuh"

namespace tiny {

__forceinline__ bool is_aligned(const float* pointer) { return reinterpret_cast<uint64_t>(pointer) % 16 == 0; }

// The factor with which fetch() divides by `size`. Matrices of one entry stay packed, so any factor serves them.
constexpr unsigned inverse_of_size(int size) { return 0xffffffffu / std::max(size, 2) + 1; }

// Brings `count` matrices of `size` entries, and sets them `pitch` apart.
__forceinline__ void fetch(float* shared, const float* a, int count, int size, int pitch, unsigned inverse) {
  constexpr int kSweep = 4 * 32, kRound = 4 * kSweep;
  const auto place = [&](int i) { return shared + i + __umulhi(i, inverse) * (pitch - size); };
  const int total = count * size, in_vectors = is_aligned(a) ? total / 4 * 4 : 0;
#pragma unroll 1
  for (int start = 4 * own_lane(); start < in_vectors; start += kRound) {
    const float* from = held_global(a + start);
#pragma unroll
    for (int i = 0; i < kRound; i += kSweep) {
      if (start + i < in_vectors) copy_async(place(start + i), from + i);
    }
  }
#pragma unroll 1
  for (int i = in_vectors + own_lane(); i < total; i += 32) __pipeline_memcpy_async(place(i), a + i, sizeof(float));
  commit_copies();
  wait_for_copies();
  __syncwarp();
}

// A warp's `count` matrices of Q or of R, which are stored by columns.
struct Output {
  float* data;
  int count, rows, columns;
};

// A lane takes kWidth rows of a column at a time. kDown lanes run down a column, and the warp spans kAcross columns.
template <int kLanes, int kHeight, int kKept, int kWidth>
__forceinline__ void send_pieces(const Output& out, const float* sheet, int first_column) {
  constexpr int kPitch = sheet_pitch(kHeight), kDown = std::min(kHeight / kWidth, 32), kAcross = 32 / kDown;
  constexpr int kTeamsAcross = ceil_div(kAcross, kLanes), kPieces = 32 / kLanes / kTeamsAcross;
  constexpr int kUnrolled = kWidth == 4 ? kLanes : 1;
  const int size = out.rows * out.columns, holder = own_lane() / kDown, team = holder / kLanes;
#pragma unroll
  for (int top = 0; top < kHeight; top += kDown * kWidth) {
    const int row = top + own_lane() % kDown * kWidth;
    const bool is_kept = kKept == kHeight || row < kKept;
    const float* from = held_shared(sheet + row * kPitch + holder);
#pragma unroll kUnrolled
    for (int member = 0; member < kLanes; member += kAcross) {
      Vector<float, kWidth> pieces[kPieces];
#pragma unroll
      for (int p = 0; p < kPieces; ++p) {
#pragma unroll
        for (int i = 0; i < kWidth; ++i) {
          pieces[p][i] = is_kept ? from[i * kPitch + p * kTeamsAcross * kLanes + member] : 0;
        }
      }
      const int column = first_column + member + holder % kLanes;
      const int teams_left = row < out.rows && column < out.columns ? out.count - team : 0;
      float* first = held_global(out.data + (team * size + column * out.rows + row));
#pragma unroll
      for (int p = 0; p < kPieces; ++p) {
        float* to = held_global(first + p * kTeamsAcross * size);
        if (p * kTeamsAcross >= teams_left) continue;
        if constexpr (kWidth == 4) {
          store_once(to, pieces[p]);
        } else {
          store(to, pieces[p]);
        }
      }
    }
  }
}

// Writes kLanes columns of each matrix from a sheet that the warp has just filled. Rows from kKept on get zeros.
template <int kLanes, int kHeight, int kKept>
__forceinline__ void send_sheet(const Output& out, const float* sheet, int first_column) {
  __syncwarp();
  if (out.rows % 4 == 0 && is_aligned(out.data)) {
    send_pieces<kLanes, kHeight, kKept, 4>(out, sheet, first_column);
  } else {
    send_pieces<kLanes, kHeight, kKept, 1>(out, sheet, first_column);
  }
}

}  // namespace tiny
