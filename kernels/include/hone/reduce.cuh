// Reductions over a warp or a block. Every thread of the warp or block must take part.
#pragma once

namespace hone {

struct Sum {
  template <typename T>
  __forceinline__ T operator()(T a, T b) const {
    return a + b;
  }
};

struct Max {
  template <typename T>
  __forceinline__ T operator()(T a, T b) const {
    return max(a, b);
  }
};

// Every lane gets the result of its aligned group of kLanes lanes.
template <int kLanes = 32, typename T, typename Op = Sum>
__forceinline__ T warp_reduce(T value, Op op = {}) {
#pragma unroll
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    value = op(value, __shfl_xor_sync(kFullWarp, value, distance));
  }
  return value;
}

// Reduces kCount values at once, in about kCount shuffles. Lane i gets the result for values[i % kCount].
template <int kCount, int kApart = kCount, typename T, typename Op = Sum>
__forceinline__ T warp_reduce_scatter(const T (&values)[kCount], Op op = {}) {
  static_assert(kCount <= 32 && (kCount & (kCount - 1)) == 0, "the count is a power of two up to 32");
  if constexpr (kCount == 1) {
    T value = values[0];
#pragma unroll
    for (int distance = kApart; distance < 32; distance *= 2) {
      value = op(value, __shfl_xor_sync(kFullWarp, value, distance));
    }
    return value;
  } else {
    constexpr int kHalf = kCount / 2;
    const bool upper = (threadIdx.x & kHalf) != 0;
    T kept[kHalf];
#pragma unroll
    for (int i = 0; i < kHalf; ++i) {
      const T other = __shfl_xor_sync(kFullWarp, upper ? values[i] : values[i + kHalf], kHalf);
      kept[i] = op(upper ? values[i + kHalf] : values[i], other);
    }
    return warp_reduce_scatter<kHalf, kApart>(kept, op);
  }
}

// Every thread gets the result. The block is one-dimensional and made of whole warps.
template <typename T, typename Op = Sum>
T block_reduce(T value, Op op = {}) {
  __shared__ T partial[32];
  value = warp_reduce(value, op);
  __syncthreads();  // an earlier call may still be reading
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  value = partial[0];
  for (int warp = 1; warp < blockDim.x / 32; ++warp) value = op(value, partial[warp]);
  return value;
}

}  // namespace hone
