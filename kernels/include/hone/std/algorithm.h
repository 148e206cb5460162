// The few functions of <algorithm> that kernels use, for NVRTC.
#pragma once

namespace std {

template <typename T>
constexpr const T& min(const T& a, const T& b) {
  return b < a ? b : a;
}

template <typename T>
constexpr const T& max(const T& a, const T& b) {
  return a < b ? b : a;
}

template <typename T>
constexpr T min(initializer_list<T> values) {
  T least = *values.begin();
  for (const T& value : values) least = std::min(least, value);
  return least;
}

template <typename T>
constexpr T max(initializer_list<T> values) {
  T most = *values.begin();
  for (const T& value : values) most = std::max(most, value);
  return most;
}

template <typename T>
constexpr const T& clamp(const T& value, const T& low, const T& high) {
  return std::min(std::max(value, low), high);
}

template <typename T>
constexpr void swap(T& a, T& b) {
  const T first = a;
  a = b;
  b = first;
}

}  // namespace std
