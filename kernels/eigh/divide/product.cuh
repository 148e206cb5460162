// A block's product of 128 x depth by depth x 128, in FP32's accuracy on tensor cores.
//
// Operands pass through shared memory in FP32, and are split into two FP16 halves as they are read. So their entries
// must be under 65,504, and errors under 2^-25 must not matter: see kUnit. Tensor cores cut their sums short, so they
// sum only 16 terms, and those sums are added in FP32.
#pragma once

#include <hone/mma_f16.cuh>
#include <hone/opaque.cuh>

#include "divide/stages.cuh"

namespace divide {

HONE_KNOB(kProductStages, 3, {2, 3});
HONE_KNOB(kProductTile, 128, {32, 64, 128});  // the rows and columns that callers ask for; fewer are for tests

constexpr int kProductSide = 128, kProductDepth = 32, kProductThreads = 256;

// 32 steps of an operand's depth. Both layouts are swizzled, so that the reads in multiply() have no bank conflicts.
struct Slice {
  static constexpr int kLineQuads = kProductDepth / 4, kStepQuads = kProductSide / 4;

  Quad quads[kProductSide * kLineQuads];

  // Four steps of depth, for one of 128 lines. Bits 0 and 4 of the line decide the swizzle.
  __forceinline__ Quad& along_depth(int line, int quad) {
    return quads[kLineQuads * line + (quad ^ ((line ^ line >> 4) & 1) << 2)];
  }
  // Four columns, at one step of depth. Aligned groups of four steps have the same swizzle.
  __forceinline__ Quad& along_width(int step, int quad) { return quads[kStepQuads * step + (quad ^ (step >> 2 & 3))]; }

  // These call fill(quad, i, line, step) for the thread's quads i = 0 to 3, with the place of their first entry.
  template <typename Fill>
  __forceinline__ void fill_along_depth(Fill fill) {
    const unsigned thread = thread_from_here(), line = thread / 8, quad = thread % 8;
    Quad* const first = &along_depth(line, quad);
#pragma unroll
    for (int i = 0; i < 4; ++i) fill(first[kLineQuads * 32 * i], i, line + 32 * i, 4 * quad);
  }

  template <typename Fill>
  __forceinline__ void fill_along_width(Fill fill) {
    const unsigned thread = thread_from_here(), step = thread / 32 * 4, quad = thread % 32;
    Quad* const first = &along_width(step, quad);
#pragma unroll
    for (int i = 0; i < 4; ++i) fill(first[kStepQuads * i], i, 4 * quad, step + i);
  }
};

// The left operand always lies along the depth.
struct Operands {
  Slice left, right;
};

enum class Right { along_depth, along_width };

// The start of the dynamic shared memory is the product's.
constexpr int kProductBytes = kProductStages * sizeof(Operands);

// The sums of a product of up to 128 rows and columns. A warp has every other 16 rows of 32 columns. Depth and columns
// are dealt to the lanes in another order than the instruction's own, so that every access is a quad.
class Product {
 public:
  __forceinline__ Product(int rows, int columns) : rows_(rows), columns_(columns), warp_(uniform_warp()) {}

  // fill(operands, first) writes, or starts to copy, 32 steps of depth from the `first` on, and zeros beyond the end.
  // It sees all that the block has written before this call.
  template <Right kRight, typename Fill>
  __forceinline__ void add(int depth, Fill fill) {
    Operands* const stages = dynamic_shared<Operands>();
    const int slices = ceil_div(depth, kProductDepth);
    int filled = 0;
#pragma unroll 1
    for (int slice = 1 - kProductStages; slice < slices; ++slice) {
      wait_for_copies<kProductStages - 2>();
      __syncthreads();
      const int ahead = slice + kProductStages - 1;
      if (ahead < slices) fill(stages[filled], ahead * kProductDepth);
      commit_copies();
      filled = filled + 1 == kProductStages ? 0 : filled + 1;
      if (slice >= 0 && warp_column() < columns_) multiply<kRight>(stages[filled]);
    }
  }

  // Calls visit(quad, row, column) for the thread's sums. A quad may reach beyond the last column.
  template <typename Visit>
  __forceinline__ void visit_quads(Visit visit) {
    const unsigned lane = thread_from_here() % 32;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        const int row = warp_row(i) + lane / 4 + 8 * (e / 2), column = warp_column() + lane % 4 * 4 + 16 * (e % 2);
        Quad quad = {sums_[i][0][e], sums_[i][1][e], sums_[i][2][e], sums_[i][3][e]};
        if (row < rows_ && column < columns_) visit(quad, row, column);
        for (int j = 0; j < 4; ++j) sums_[i][j][e] = quad[j];
      }
    }
  }

 private:
  __forceinline__ int warp_row(int i) const { return 32 * i + 16 * (warp_ & 1); }
  __forceinline__ int warp_column() const { return 32 * (warp_ >> 1); }

  template <Right kRight>
  __forceinline__ void multiply(Operands& operands) {
    const unsigned lane = thread_from_here() % 32, group = lane / 4;
    const int column = warp_column() + 4 * (group / 2) + 16 * (group % 2);
#pragma unroll 1
    for (int first = 0; first < kProductDepth / 4; first += 4) {
      const int quad = first + lane % 4;
      const Quad* const left_quads = &operands.left.along_depth(warp_row(0) + group, quad);
      float values[4][4];  // by column and step
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Quad read = kRight == Right::along_depth ? operands.right.along_depth(column + i, quad)
                                                       : operands.right.along_width(4 * quad + i, column / 4);
        for (int j = 0; j < 4; ++j) (kRight == Right::along_depth ? values[i][j] : values[j][i]) = read[j];
      }
      const Halves right[2] = {split_halves(values[0], values[1]), split_halves(values[2], values[3])};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (warp_row(i) >= rows_) break;
        const Quad top = left_quads[Slice::kLineQuads * 32 * i], bottom = left_quads[Slice::kLineQuads * (32 * i + 8)];
        const Halves left =
            split_halves({top[0], top[1], bottom[0], bottom[1]}, {top[2], top[3], bottom[2], bottom[3]});
#pragma unroll
        for (int pair = 0; pair < 2; ++pair) {
          float part[2][4] = {};
          mma<true>(part, left, right[pair]);
#pragma unroll
          for (int e = 0; e < 8; ++e) sums_[i][2 * pair + e / 4][e % 4] += part[e / 4][e % 4];
        }
      }
    }
  }

  int rows_, columns_, warp_;
  float sums_[4][4][4] = {};
};

}  // namespace divide
