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
  const double share = fabs(error) / bound;
  return error == 0 ? 0 : share == share ? share : INFINITY;
}

// What an element should be, and how far from that it may be. The value may be infinite.
struct Expected {
  double value, bound;

  double share(double found) const { return found == value ? 0 : share_of(found - value, bound); }
};

inline double exact(Bf16 value) { return static_cast<float>(value); }

// For a result that is `wanted` rounded once to BF16, but for FP32 arithmetic on terms of the size `terms`.
inline Expected one_rounding(double wanted, double terms) {
  return {wanted, 0x1p-8 * fabs(wanted) + 0x1p-14 * terms + 1e-30};
}

inline double share_of_one_rounding(Bf16 found, double wanted, double terms) {
  return one_rounding(wanted, terms).share(exact(found));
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

// Raises *residual, which must be one of io.residuals, to the largest share of an output's elements. expected(i) gives
// an Expected. A wrong answer then says where it is wrong, what was wanted there, and how many elements are wrong.
template <typename T, typename Expect>
void check_output(const T* output, int64_t count, double* residual, Expect expected) {
  constexpr int kRow = 64;  // the judge reads these four values from rows behind the residuals
  double largest = 0, wrong = 0, index = 0, found = 0, wanted = 0;
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    double value = 0;
    if constexpr (sizeof(T) < 4) {
      value = static_cast<float>(output[i]);
    } else {
      value = output[i];
    }
    const Expected right = expected(i);
    const double share = right.share(value);
    if (share > 1) ++wrong;
    if (share > largest) largest = share, index = i, found = value, wanted = right.value;
  }
  raise_to(residual, largest);
  if (wrong > 0 && atomicAdd(residual + kRow, wrong) == 0)
    residual[2 * kRow] = index, residual[3 * kRow] = found, residual[4 * kRow] = wanted;
}

__global__ void write_zeros(double* values) { values[threadIdx.x] = 0; }

inline Buffer<double> clear(Plan& plan, Buffer<double> values, int count) {
  plan.launch(kernel("hone::write_zeros"), {.block = count}, values);
  return values;
}

}  // namespace hone
