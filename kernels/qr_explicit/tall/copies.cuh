// Asynchronous copies of a patch of a matrix to shared memory, for any alignment of its rows.
#pragma once

#include <hone/memory.cuh>

namespace tall {

// As copy_async(), for one float.
__forceinline__ void copy_float_async(float* shared, const float* global, bool valid) {
#ifdef HONE_EMULATOR
  *shared = valid ? *global : 0;
#else
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(shared_address(shared)), "l"(global),
               "r"(valid ? 4 : 0)
               : "memory");
#endif
}

// The part of a patch that is read, counted from its corner. The rest becomes zero.
struct Window {
  int first_row, end_row, end_column;
};

// By kThreads neighbouring threads. `corner` lies in a matrix of n columns, in a column that is a multiple of 4.
// kAligned says that n is one too.
template <int kRows, int kColumns, int kPitch, int kThreads, bool kAligned>
__forceinline__ void copy_patch(float* patch, const float* corner, int n, Window window) {
  const int thread = threadIdx.x % kThreads;
  const auto is_inside = [&](int row, int column) {
    return row >= window.first_row && row < window.end_row && column < window.end_column;
  };
  if constexpr (kAligned) {
    constexpr int kAcross = kColumns / 4, kDown = kThreads / kAcross;
    const int top = thread / kAcross, column = thread % kAcross * 4;
    patch += top * kPitch + column, corner += top * n + column;
#pragma unroll
    for (int row = 0; row < kRows; row += kDown) {
      copy_async(patch + row * kPitch, corner + row * n, is_inside(top + row, column));
    }
  } else {
#pragma unroll 8
    for (int first = 0; first < kRows * kColumns; first += kThreads) {
      const int row = (first + thread) / kColumns, column = (first + thread) % kColumns;
      copy_float_async(patch + row * kPitch + column, corner + (row * n + column), is_inside(row, column));
    }
  }
}

}  // namespace tall
