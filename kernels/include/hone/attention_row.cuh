// Attention for one query, by one thread, in FP32: the plain form of the online softmax.
#pragma once

#include <hone/narrow.cuh>

namespace hone {

template <int kDim>
class AttentionRow {
 public:
  __forceinline__ explicit AttentionRow(const Bf16* query) {
#pragma unroll
    for (int i = 0; i < kDim / 8; ++i) query_[i] = load_packed<8>(query + 8 * i);
  }

  // Takes in keys `first` to `end` of a head, and their values.
  __forceinline__ void attend(const Bf16* keys, const Bf16* values, int64_t first, int64_t end) {
#pragma unroll 1
    for (int64_t j = first; j < end; ++j) add(score(keys + j * kDim), values + j * kDim);
  }

  __forceinline__ void write(Bf16* out) {
    scale(1 / total_);
#pragma unroll
    for (int i = 0; i < kDim / 8; ++i) store_narrow(out + 8 * i, sums_[i]);
  }

 private:
  __forceinline__ float score(const Bf16* key) const {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kDim / 8; ++i) {
      const Vector<float, 8> q = widen(query_[i]), k = load_wide<8>(key + 8 * i);
#pragma unroll
      for (int e = 0; e < 8; ++e) sum += q[e] * k[e];
    }
    return sum * rsqrtf(kDim);
  }

  // Weights are relative to the largest score so far, so that none overflows.
  __forceinline__ void add(float score, const Bf16* value) {
    if (score > peak_) {
      scale(expf(peak_ - score));
      peak_ = score;
    }
    const float weight = expf(score - peak_);
    total_ += weight;
#pragma unroll
    for (int i = 0; i < kDim / 8; ++i) {
      const Vector<float, 8> v = load_wide<8>(value + 8 * i);
#pragma unroll
      for (int e = 0; e < 8; ++e) sums_[i][e] += weight * v[e];
    }
  }

  __forceinline__ void scale(float factor) {
    total_ *= factor;
#pragma unroll
    for (int i = 0; i < kDim; ++i) sums_[i / 8][i % 8] *= factor;
  }

  Vector<Bf16, 8> query_[kDim / 8];
  Vector<float, 8> sums_[kDim / 8] = {};
  float peak_ = -INFINITY, total_ = 0;
};

}  // namespace hone
