// The order of the tasks. Each comes after all that it needs, and a block works through its tickets in order, so the
// earliest unfinished task can always run, however few blocks are resident.
#pragma once

#include "tiled/layout.cuh"

namespace tiled {

constexpr int kLargestGroup = 128;  // matrices
constexpr int kLeadTasks = 160;     // in the first column

// Matrices go in groups, so that their chunks tend to stay in the L2 cache. A group goes column by column, and a
// column matrix by matrix. The tiles on the diagonal, which others wait for, run some matrices ahead.
__forceinline__ Task task_of(int ticket, int batch, int tiles, int group) {
  if (ticket >= batch * triangle(tiles)) return {-1, 0, 0};
  const int first = ticket / (group * triangle(tiles)) * group;
  const int members = min(group, batch - first), lead = min(kLeadTasks / tiles, members - 1);
  int place = ticket - first * triangle(tiles);
  if (place < lead) return {first + place, 0, 0};

  place -= lead;
  int column = 0;
  for (; place >= members * (tiles - column); ++column) place -= members * (tiles - column);
  const int member = place / (tiles - column), below = place % (tiles - column);
  if (below > 0) return {first + member, column + below, column};
  if (member + lead < members) return {first + member + lead, column, column};
  return {first + member + lead - members, column + 1, column + 1};
}

}  // namespace tiled
