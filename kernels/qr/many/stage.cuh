// A warp's shared memory. Its matrices pass through it both ways, so that global accesses are coalesced.
#pragma once

#include <cuda_pipeline.h>

#include <hone/memory.cuh>
#include <hone/opaque.cuh>

#include "many/layout.cuh"

// What a column needs at its end of what was known at its start.
struct alignas(8) ColumnNote {
  float squares;  // once it was scaled
  float unscale;
};

template <typename Grid>
struct alignas(16) Stage {
  static constexpr int kSize = Grid::kSize;

  // A plane has the rows of one row of lanes. The planes start in different banks.
  static constexpr int kPlane = Grid::kRows * kSize + round_up(Grid::kColumnLanes, 4);

  float planes[Grid::kMatrices * Grid::kRowLanes][kPlane];
  float taus[Grid::kMatrices * kSize];
  ColumnNote notes[Grid::kColumns][Grid::kMatrices][Grid::kColumnLanes];

  // The places of this lane's entry [k][i], and of the note and the tau of its column k.
  __forceinline__ float& entry(int k, int i) {
    return planes[Grid::lane() / Grid::kColumnLanes][i * kSize + Grid::column(k)];
  }
  __forceinline__ ColumnNote& note(int k) { return notes[k][Grid::matrix()][Grid::column_lane()]; }
  __forceinline__ float& tau(int k) { return taus[Grid::matrix() * kSize + Grid::column(k)]; }

  // Reads `count` matrices of n x n, and pads them with zeros.
  __forceinline__ void read(const float* a, int count, int n) {
    if (n % 4 == 0) {
      for_each_piece<4>(a, count, n,
                        [](float* place, const float* from, bool exists) { copy_async(place, from, exists); });
      commit_copies();
      wait_for_copies();
    } else {
      for_each_piece<1>(a, count, n, [](float* place, const float* from, bool exists) {
        if (exists) {
          __pipeline_memcpy_async(place, from, sizeof(float));
        } else {
          *place = 0;
        }
      });
      __pipeline_commit();
      __pipeline_wait_prior(0);
    }
    __syncwarp();
  }

  // Writes the results without their padding.
  __forceinline__ void write(float* h, float* tau, int count, int n) {
    __syncwarp();
    if (n % 4 == 0) {
      for_each_piece<4>(h, count, n, [](float* place, float* to, bool exists) {
        const Vector<float, 4> piece = load<4>(place);
        if (exists) store(to, piece);
      });
    } else {
      for_each_piece<1>(h, count, n, [](float* place, float* to, bool exists) {
        if (exists) *to = *place;
      });
    }
#pragma unroll
    for (int pass = 0; pass < ceil_div(Grid::kMatrices * kSize, 32); ++pass) {
      const unsigned i = 32 * pass + Grid::lane();
      const int matrix = i / kSize, column = i % kSize;
      if (matrix < count && column < n) tau[matrix * n + column] = taus[i];
    }
  }

 private:
  // Calls visit(place here, place in global memory, whether it exists there) for each kWidth neighbours in a row.
  // A pass of the warp covers a box of columns, rows and matrices, so a lane's addresses differ only by constants.
  template <int kWidth, typename T, typename Visit>
  __forceinline__ void for_each_piece(T* global, int count, int n, Visit visit) {
    constexpr int kAcross = std::min<int>(ceil_pow2(kSize / kWidth), 32), kDown = std::min(32 / kAcross, kSize);
    constexpr int kDeep = 32 / (kAcross * kDown);
    static_assert(kSize % kDown == 0 && Grid::kMatrices % kDeep == 0);
    const auto offset = [](unsigned matrix, unsigned row, unsigned column) {
      return (matrix * Grid::kRowLanes + row % Grid::kRowLanes) * kPlane + row / Grid::kRowLanes * kSize + column;
    };
    const int own_column = Grid::lane() % kAcross * kWidth, own_row = Grid::lane() / kAcross % kDown;
    const int own_matrix = Grid::lane() / (kAcross * kDown);
    float* const own = &planes[0][0] + offset(own_matrix, own_row, own_column);
    global = held_global(global + ((own_matrix * n + own_row) * n + own_column));
    constexpr int kUnrolled = kWidth == 1 && kSize > 16 ? 4 : kSize;  // many passes would crowd the instruction cache
#pragma unroll
    for (int matrix = 0; matrix < Grid::kMatrices; matrix += kDeep) {
#pragma unroll kUnrolled
      for (int row = 0; row < kSize; row += kDown) {
#pragma unroll
        for (int column = 0; column < kSize; column += kAcross * kWidth) {
          if (column + own_column >= kSize) continue;
          const bool exists = matrix + own_matrix < count && row + own_row < n && column + own_column < n;
          visit(own + offset(matrix, row, column), global + ((matrix * n + row) * n + column), exists);
        }
      }
    }
  }
};
