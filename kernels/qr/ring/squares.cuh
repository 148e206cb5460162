// The names that every part of the kernel uses.
#pragma once

#include "split_squares.cuh"
#include "uniform.cuh"

namespace ring {

using namespace split_squares;

constexpr int kWidth = 32;  // columns in a strip, and so reflectors in a panel

__forceinline__ int lane() { return threadIdx.x % 32; }
__forceinline__ int warp() { return threadIdx.x / 32; }

}  // namespace ring
