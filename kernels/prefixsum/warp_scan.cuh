#pragma once

// Lane i gets the sum of the values of lanes 0 to i.
template <typename T>
__forceinline__ T warp_scan(T value) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const T earlier = __shfl_up_sync(kFullWarp, value, distance);
    if (threadIdx.x % 32 >= distance) value += earlier;
  }
  return value;
}
