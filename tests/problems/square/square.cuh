// What the candidates of this problem share, so that each shows only what sets it apart.
#pragma once

#include <hone/memory.cuh>
#include <hone/plan.cuh>

constexpr int kFullSize = 12;  // n is at least this at the benchmark shapes, and less in the small cases

template <typename Sum = float>
Sum square_entry(const float* a, int i, int n) {
  const float* matrix = a + i / (n * n) * n * n;
  Sum sum = 0;
  for (int k = 0; k < n; ++k) sum += static_cast<Sum>(matrix[i / n % n * n + k]) * matrix[k * n + i % n];
  return sum;
}

inline void square_entries(const float* a, float* b, int count, int n) {
  for (int i = grid_thread(); i < count; i += grid_threads()) b[i] = square_entry(a, i, n);
}

inline int entries(const Square& io) { return io.batch * io.n * io.n; }

// Launches square(a, b, count, n, more...) as one block of two warps.
template <typename... More>
void launch_square(Plan& plan, const Square& io, More... more) {
  plan.launch(kernel("square"), {.grid = 1, .block = 64}, io.a, io.b, entries(io), io.n, more...);
}
