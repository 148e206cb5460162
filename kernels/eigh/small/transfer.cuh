// Between global memory and registers. Neighbouring threads touch neighbouring addresses.
#pragma once

#include <hone/math.cuh>
#include <hone/opaque.cuh>

#include "small/work.cuh"

namespace small {

struct Loaded {
  float diagonal;  // the thread's entry of it
  float unscale;   // undoes the scaling; NaN if any entry of the input is not finite
};

// Gives each thread its row of the symmetric matrix, with zeros on the diagonal and from n on. The matrix is scaled so
// that its largest entry is near 1.
template <int kN>
__forceinline__ Loaded load_scaled(Work<kN>& work, const float* a, int n, float (&row)[kN]) {
  const int i = member<kN>(), rows = i < n ? n : 0;
  a += i;
#pragma unroll
  for (int j = 0; j < kN; ++j, a = held_global(a + n)) row[j] = j < rows ? *a : 0;
  float fault = 0;
#pragma unroll
  for (int j = 0; j < kN; ++j) {
    work.z[j][i].value = row[j];
    fault = fmaf(row[j], 0, fault);
  }
  const float diagonal = work.z[i][i].value;
  work.z[i][i].value = 0;
  sync_team<kN>();

  float largest = fabsf(diagonal);
#pragma unroll
  for (int j = 0; j < kN; ++j) {
    if (j <= i) row[j] = work.z[i][j].value;
    largest = fmaxf(largest, fabsf(row[j]));
  }
  largest = team_largest<kN>(largest + fault);
  const PowerOfTwo power = normalizer(largest);
#pragma unroll
  for (int j = 0; j < kN; ++j) row[j] *= power.scale;
  return {diagonal * power.scale, isfinite(largest) ? power.unscale : NAN};
}

template <int kN>
__forceinline__ void store_column(float* to, const float (&column)[kN], int n) {
#pragma unroll
  for (int i = 0; i < kN; ++i, to = held_global(to + n)) {
    if (i < n) *to = column[i];
  }
}

}  // namespace small
