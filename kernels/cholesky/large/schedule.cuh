// The order of the tasks. Each depends only on earlier ones, so blocks that draw tickets cannot wait in a circle.
#pragma once

#include "large/layout.cuh"

namespace large {

// Columns of tiles go from left to right, each from the diagonal down, and the matrices take turns. The columns from
// `pairs_from` up to `pairs_to` go in pairs, which halves the traffic from memory: first come the three tiles at the
// diagonal one by one, and then two tiles of each row at once.
struct Schedule {
  int batch, tiles, pairs_from, pairs_to;
  int column = 0, passed = 0;  // where the last ticket was, and a matrix's tasks before that column

  // Tickets must not decrease.
  __forceinline__ Task task_of(int ticket) {
    const int matrix = ticket % batch;
    while (column < tiles) {
      const int width = column >= pairs_from && column + 2 <= pairs_to ? 2 : 1;
      const int count = tiles - column + width - 1, place = ticket / batch - passed;
      if (place < count) {
        if (width == 1 || place < 2) return {matrix, column + place, column, 1};
        if (place == 2) return {matrix, column + 1, column + 1, 1};
        return {matrix, column + place - 1, column, 2};
      }
      passed += count, column += width;
    }
    return {};
  }
};

}  // namespace large
