// What a team keeps in shared memory.
#pragma once

#include <hone/memory.cuh>
#include <hone/plan.cuh>

#include "small/team.cuh"

HONE_KNOB(kChunkRows, 8, {4, 8});

namespace small {

// Loops over rows are unrolled this far, and run on to the next multiple. The tables are padded for that.
template <int kN>
constexpr int kChunk = kN < kChunkRows ? kN : kChunkRows;

// A thread's row of T: its diagonal entry, and the one to the left of that.
struct Band {
  float diagonal, link;
};

// A thread's eigenvalue, and its place in ascending order.
struct Eigenvalue {
  double value;
  int place;
};

// Of the reflector I - tau v v', where `head` is v's first entry.
struct alignas(8) Reflector {
  float head, tau;
};

// A row of T for its leading minors: p[i + 1] = (diagonal - x) p[i] - link_square p[i - 1].
struct alignas(16) MinorRow {
  double diagonal, link_square;
};

// A row of (T - x) z = 0, solved for the next entry: z[i + 1] = (slope x + offset) z[i] - drag z[i - 1].
struct alignas(16) WalkRow {
  double slope, offset, drag;
};

struct alignas(16) Rotation {
  double c, s;
};

union Cell {
  float value;
  int16_t levels[2];  // see vectors.cuh
};

template <int kN>
struct alignas(16) Work {
  float tails[kN][kN];  // reflector k's v from its row k + 1 on, then zeros. The first entry is not its head
  float product[kN];    // A v, laid out in the same way
  Reflector reflectors[kN];
  union {
    MinorRow minor_rows[kN];
    Rotation rotations[kN];
  };
  WalkRow walk_rows[2][kN];  // from the first row down, and from the last row up
  double links[kN + 1];      // links[i] joins rows i - 1 and i of T
  double values[kN];
  double radius;       // no eigenvalue is larger in size
  int low, high;       // the rows of a QR step
  Cell z[kN][kN + 1];  // T's eigenvectors as columns; at first, the input on its way to being mirrored
};

// From one team's Work to the next, so that the teams of a warp use different banks.
template <int kN>
constexpr int kWorkBytes = (sizeof(Work<kN>) + 127) / 128 * 128 + 4 * kN % 128;

}  // namespace small
