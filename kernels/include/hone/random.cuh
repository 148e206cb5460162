// Counter-based random numbers: a value depends on the seed and its indices, not on the thread that draws it.
#pragma once

namespace hone {

struct Random {
  uint64_t state;

  // An independent source for each index. The mixing function is SplitMix64's.
  Random operator[](uint64_t index) const {
    uint64_t z = state + (index + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return {z ^ (z >> 31)};
  }

  int below(int bound) const { return static_cast<int>((state >> 32) * bound >> 32); }

  float normal() const {
    const float radius = sqrtf(-2.0f * logf(((state >> 40) + 0.5f) * 0x1p-24f));
    return radius * cospif((state & 0xffffff) * 0x1p-23f);
  }
};

}  // namespace hone
