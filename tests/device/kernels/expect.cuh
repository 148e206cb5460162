// For kernels that check themselves. The output starts with the line of a failed EXPECT, or with zero.
#pragma once

#include <hone/plan.cuh>

#define EXPECT(...) (void)((__VA_ARGS__) || atomicMax(failed_line, __LINE__))

__global__ void clear(int* words, int count) {
  for (int i = 0; i < count; ++i) words[i] = 0;
}

// Launches probe(int* failed_line, int one). The words after `failed_line` are zero, and free for it to use.
#define PLAN(...)                                                   \
  HONE_PLAN(Plan& plan, const Square& io) {                         \
    plan.launch(kernel("clear"), {}, io.b.as<int>(), io.n* io.n);   \
    plan.launch(kernel("probe"), {__VA_ARGS__}, io.b.as<int>(), 1); \
  }
