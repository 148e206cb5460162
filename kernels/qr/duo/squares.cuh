// Small matrices in FP64, as the tensor cores hold them. Lane 4g + t has entries 2t and 2t + 1 of line g.
#pragma once

#include <hone/memory.cuh>
#include <hone/mma.cuh>

#include "uniform.cuh"

constexpr int kSide = 8;  // of a square: the columns of a panel, and the rows of a tile

using Pair = Vector<double, 2>;  // a lane's part of a square
using Line = Vector<double, kSide>;

__forceinline__ int lane() { return threadIdx.x % 32; }

// Two squares, one over the other.
struct Tile64 {
  double at[4];

  __forceinline__ Pair half(int which) const { return {at[2 * which], at[2 * which + 1]}; }

  // Adds left times the transpose of right.
  __forceinline__ void add_product(const Tile64& left, const Pair& right) {
#ifdef HONE_EMULATOR
    for (int e = 0; e < 2; ++e) mma_f64(at, left.at[e], left.at[2 + e], right[e]);
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(at[0]), "+d"(at[1]), "+d"(at[2]), "+d"(at[3])
        : "d"(left.at[0]), "d"(left.at[2]), "d"(left.at[1]), "d"(left.at[3]), "d"(right[0]), "d"(right[1]));
#endif
  }
};

__forceinline__ Tile64 stacked(const Pair& upper, const Pair& lower) {
  return {{upper[0], upper[1], lower[0], lower[1]}};
}

__forceinline__ Pair operator+(const Pair& a, const Pair& b) { return {a[0] + b[0], a[1] + b[1]}; }

// x, negated if the top bit of `sign` is set.
__forceinline__ double times_sign(double x, int sign) {
  return __hiloint2double(__double2hiint(x) ^ (sign & INT_MIN), __double2loint(x));
}

// The compiler leaves this load where it stands, and does not put it off until its use.
__forceinline__ Pair load_now(const Pair& shared) {
#ifdef HONE_EMULATOR
  return shared;
#else
  Pair pair;
  asm volatile("ld.volatile.shared.v2.f64 {%0, %1}, [%2];"
               : "=d"(pair[0]), "=d"(pair[1])
               : "r"(shared_address(&shared))
               : "memory");
  return pair;
#endif
}

// Where an entry lies in a Square, in bytes. They are permuted so that tensor-core operands meet no bank conflict.
__forceinline__ int place_of(int line, int entry) {
  return ((line * kSide + entry) ^ line / 2 * 4) * int{sizeof(double)};
}

// Keeps a value in a register. The compiler would else work it out again at each use.
__forceinline__ int kept(int value) { return __shfl_sync(kFullWarp, value, lane()); }

// Those of a lane's entries, in a square and in its transpose.
struct Places {
  int straight = kept(place_of(lane() / 4, lane() % 4 * 2));
  int crossed[2] = {kept(place_of(lane() % 4 * 2, lane() / 4)), kept(place_of(lane() % 4 * 2 + 1, lane() / 4))};
};

// A square in shared memory.
struct alignas(16) Square {
  char bytes[kSide * kSide * sizeof(double)];

  template <typename T = double>
  __forceinline__ T& at(int place) {
    return *reinterpret_cast<T*>(bytes + place);
  }

  __forceinline__ Pair& own(const Places& places) { return at<Pair>(places.straight); }

  __forceinline__ Pair transposed(const Places& places) {
    return {at<volatile double>(places.crossed[0]), at<volatile double>(places.crossed[1])};
  }
};

struct SharedTile {
  Square halves[2];

  __forceinline__ void put(const Places& places, const Tile64& tile) {
    halves[0].own(places) = tile.half(0), halves[1].own(places) = tile.half(1);
  }
  __forceinline__ Tile64 get(const Places& places) { return stacked(halves[0].own(places), halves[1].own(places)); }

  // A left operand has its middle two registers swapped. In shared memory that saves its readers the moves.
  __forceinline__ void put_swapped(const Places& places, const Tile64& tile) {
    put(places, {{tile.at[0], tile.at[2], tile.at[1], tile.at[3]}});
  }
  __forceinline__ Tile64 get_swapped(const Places& places) {
    const Pair first = load_now(halves[0].own(places)), second = load_now(halves[1].own(places));
    return {{first[0], second[0], first[1], second[1]}};
  }
};
