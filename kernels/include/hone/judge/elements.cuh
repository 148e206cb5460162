// For problem.cu: checks that hold each element to a bound of its own.
#pragma once

#include <hone/narrow.cuh>
#include <hone/plan.cuh>

namespace hone {

// Enough threads for a loop from grid_thread() in steps of grid_threads().
inline LaunchShape spread(int64_t count) { return {.grid = min(ceil_div(count, 1024), int64_t{4096}), .block = 128}; }

// A buffer of any real type, for a kernel that is not a template.
struct Reals {
  void* data;
  Element element;

  Reals(const void* start, Element type) : data(const_cast<void*>(start)), element(type) {}

  float operator[](int64_t i) const {
    if (element == Element::bf16) return static_cast<const Bf16*>(data)[i];
    if (element == Element::f16) return static_cast<const Fp16*>(data)[i];
    return static_cast<const float*>(data)[i];
  }

  void set(int64_t i, float value) const {
    if (element == Element::bf16) static_cast<Bf16*>(data)[i] = value;
    if (element == Element::f16) static_cast<Fp16*>(data)[i] = value;
    if (element == Element::f32) static_cast<float*>(data)[i] = value;
  }
};

// NaN counts as infinite, so that it can never pass.
inline double share_of(double error, double bound) {
  return error == 0 ? 0 : error == error && bound == bound ? fabs(error) / bound : INFINITY;
}

inline double exact(Bf16 value) { return static_cast<float>(value); }

// For a result that is `wanted` rounded once to BF16, but for FP32 arithmetic on terms of the size `terms`.
inline double share_of_one_rounding(Bf16 found, double wanted, double terms) {
  return share_of(exact(found) - wanted, 0x1p-8 * fabs(wanted) + 0x1p-14 * terms + 1e-30);
}

// Non-negative doubles are ordered like their bits.
inline void raise_to(double* largest, double value) {
  atomicMax(reinterpret_cast<unsigned long long*>(largest),
            static_cast<unsigned long long>(__double_as_longlong(value)));
}

// Raises *worst to the largest share(i).
template <typename Share>
void check_elements(int64_t count, double* worst, Share share) {
  double largest = 0;
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) largest = fmax(largest, double{share(i)});
  raise_to(worst, largest);
}

__global__ void write_zeros(double* values) { values[threadIdx.x] = 0; }

inline Buffer<double> clear(Plan& plan, Buffer<double> values, int count) {
  plan.launch(kernel("hone::write_zeros"), {.block = count}, values);
  return values;
}

}  // namespace hone
