// The launch before a grid whose blocks hand work on through flags. That grid may start early.
#pragma once

#include <hone/memory.cuh>
#include <hone/sync.cuh>

__global__ void clear_flags(int* flags, int count) {
  let_next_step_start();
  if (grid_thread() < count) flags[grid_thread()] = 0;
}
