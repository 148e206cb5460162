// The headers, constants and names of the standard library that kernels commonly use.
#include <assert.h>
#include <cuda.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#include <float.h>
#include <math.h>
#include <math_constants.h>
#include <stdint.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda/std/cmath>
#include <cuda/std/cstdint>
#include <cuda/std/limits>
#include <limits>
#include <type_traits>
#include <utility>

#include "expect.cuh"

constexpr float kLowest = -INFINITY, kUnknown = NAN;
static_assert(kLowest < -FLT_MAX && kUnknown != kUnknown && HUGE_VAL > DBL_MAX);
static_assert(FLT_MAX == std::numeric_limits<float>::max() && FLT_MIN == std::numeric_limits<float>::min());
static_assert(DBL_MAX == cuda::std::numeric_limits<double>::max() && 1 + DBL_EPSILON / 2 == 1 && 1 + DBL_EPSILON > 1);
static_assert(INT_MIN == -2147483648LL && UINT32_MAX == 4294967295LL && INT64_MAX == 9223372036854775807LL);
static_assert(UINT64_C(1) << 40 == 1099511627776 && SIZE_MAX + 1 == 0 && CUDA_VERSION >= 12000);
static_assert(std::is_same_v<std::int64_t, long long> && std::is_same_v<cuda::std::uint64_t, uint64_t>);
static_assert(sizeof(std::conditional_t<std::is_integral_v<uint>, CUtensorMap, char>) == 128);
static_assert(std::min({3, 1, 2}) == 1 && std::clamp(7, 0, 5) == 5 && offsetof(float4, z) == 8);

__global__ void probe(int* failed_line, int one) {
  const float x = one;
  static_assert(std::is_same_v<decltype(std::sqrt(x)), float> && std::is_same_v<decltype(exp(x)), float>);
  EXPECT(std::abs(-x / 2) == 0.5f && abs(-x / 2) == 0.5f && std::abs(-one) == 1);
  EXPECT(std::fabs(4 * std::atan(double{x}) - M_PI) < 1e-15 && std::fabs(std::log(2.0 * x) - M_LN2) < 1e-15);
  EXPECT(std::isinf(x * CUDART_INF_F) && std::isnan(x * kUnknown) && float(M_PI) == CUDART_PI_F);
  EXPECT(std::max(int64_t{one}, 5LL) == 5 && std::bit_cast<uint32_t>(x) == 0x3f800000);
  EXPECT(sqrt(4 * one) == 2 && fmax(x, 2.0) == 2 && std::sqrtf(4 * x) == 2);
  EXPECT(std::fabs(std::log2(8u * one) - 3) < 1e-15);  // CUDA's is within one ulp, also at a power of two
  static_assert(std::is_same_v<decltype(pow(one, 2)), double>);
  std::array<int, 2> pair{one, 2};
  std::swap(pair[0], pair[1]);
  const auto [first, second] = std::make_pair(pair[0], pair[1]);
  EXPECT(first == 2 && second == 1);
  assert(one == 1);
}

PLAN(.block = 1)
