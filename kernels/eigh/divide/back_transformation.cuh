// Stage 3: Q = H Z. With T's eigenvectors as the rows of X, each panel of reflectors is X -= (X V') S V.
#pragma once

#include <hone/math.cuh>
#include <hone/reduce.cuh>

#include "divide/panel_factors.cuh"
#include "divide/product.cuh"

namespace divide {

// Longer sums go in parts, since equal terms would make the rounding errors pile up. A multiple of 32.
HONE_KNOB(kLongestSum, 1024, {32, 1024});
HONE_KNOB(kShortestStrip, 32, {32, 64, 128});    // of a block, if multiprocessors would be idle otherwise
HONE_KNOB(kRenormalizeAbove, 1024, {32, 1024});  // the n beyond which measure_rows() is used

// Each panel shortens a vector that it moves by an eps or two, since tensor cores cut their sums short. After many
// panels it is worth measuring: `scales` gets what gives the strip's rows the length 1.
__forceinline__ void measure_rows(const float* vectors, const int* row_starts, float* scales, int rows, int n) {
  for (int row = threadIdx.x / 32; row < rows; row += kProductThreads / 32) {
    double squares = 0;
#pragma unroll 4
    for (int column = threadIdx.x % 32 * 4; column < n; column += 128) {
      const Quad quad = load<4>(vectors + row_starts[row] + column);
      squares += (quad[0] * quad[0] + quad[1] * quad[1]) + (quad[2] * quad[2] + quad[3] * quad[3]);
    }
    squares = warp_reduce(squares);
    if (threadIdx.x % 32 == 0) scales[row] = reciprocal_root(squares);
  }
}

// A block takes a strip of eigenvectors through all panels, in place, and writes them to q after the last one. Its rows
// of `weights`, which is n x kPanel, hold X V' and then X V'S. The grid is strips by matrices.
__global__ void __launch_bounds__(kProductThreads, 2)
    apply_panels(const float* reflectors, const float* factors, float* vectors, const int* order, float* weights,
                 float* q, int n, int strip) {
  __shared__ int row_starts[kProductSide];
  __shared__ float scales[kProductSide];
  wait_for_previous_step();
  const int64_t matrix = blockIdx.y;
  const int top = blockIdx.x * strip, rows = min(n - top, strip), stride = row_stride(n);
  if (const int row = threadIdx.x; row < kProductSide) {
    row_starts[row] = row < rows ? order[matrix * n + top + row] * stride : 0;
    scales[row] = 1 / kUnit;
  }
  reflectors += matrix * square_entries(n), vectors += matrix * square_entries(n);
  factors += matrix * round_up(n, kPanel) * kPanel;
  weights += (matrix * n + top) * kPanel;
  q += matrix * n * n + top;

  for (int first = 0; first < n; first += kPanel) {
    const int count = min(n - first, kPanel), end = first + count;
    const auto fetch_reflector = [&](Quad& quad, int row, int column) {
      copy_async(&quad, reflectors + (row * stride + column), row < end && column <= row);
    };
    const auto fetch_weights = [&](Slice& slice, int start) {
      slice.fill_along_depth([&](Quad& quad, int, int row, int step) {
        copy_async(&quad, weights + (row * kPanel + start + step), row < rows && start + step < count);
      });
    };

    HONE_PHASE("project");
    for (int part = 0; part < end; part += kLongestSum) {
      Product dots(rows, count);
      dots.add<Right::along_depth>(min(end - part, kLongestSum), [&](Operands& operands, int start) {
        operands.left.fill_along_depth([&](Quad& quad, int, int row, int step) {
          const int column = part + start + step;
          copy_async(&quad, vectors + (row_starts[row] + column), row < rows && column < end);
        });
        operands.right.fill_along_depth(
            [&](Quad& quad, int, int line, int step) { fetch_reflector(quad, first + line, part + start + step); });
      });
      dots.visit_quads([&](Quad& sums, int row, int column) {
        Quad total = part == 0 ? Quad{} : load<4>(weights + row * kPanel + column);
        for (int j = 0; j < 4; ++j) total[j] = fmaf(sums[j], 1 / kUnit, total[j]);
        store(weights + row * kPanel + column, total);
      });
    }

    if (end == n && n > kRenormalizeAbove) measure_rows(vectors, row_starts, scales, rows, n);

    HONE_PHASE("weigh");
    Product weighted(rows, count);
    weighted.add<Right::along_width>(count, [&](Operands& operands, int start) {
      fetch_weights(operands.left, start);
      operands.right.fill_along_width([&](Quad& quad, int, int column, int step) {
        copy_async(&quad, factors + ((first + start + step) * kPanel + column), column < count);
      });
    });
    weighted.visit_quads(
        [&](Quad& sums, int row, int column) { store(weights + row * kPanel + column, scaled_quad(sums, 1 / kUnit)); });

    HONE_PHASE("update");
    for (int left = 0; left < end; left += kProductTile) {
      // The sums start from -X, so that its loads overlap those of the first operands.
      Product negated(rows, min(end - left, kProductTile));
      negated.visit_quads([&](Quad& sums, int row, int column) {
        sums = scaled_quad(load<4>(vectors + row_starts[row] + left + column), -kUnit);
      });
      negated.add<Right::along_width>(count, [&](Operands& operands, int start) {
        fetch_weights(operands.left, start);
        operands.right.fill_along_width(
            [&](Quad& quad, int, int column, int step) { fetch_reflector(quad, first + start + step, left + column); });
      });
      if (end < n) {
        negated.visit_quads([&](Quad& sums, int row, int column) {
          store(vectors + row_starts[row] + left + column, scaled_quad(sums, -1 / kUnit));
        });
      } else {
        negated.visit_quads([&](Quad& sums, int row, int column) {
          for (int j = 0; j < 4; ++j) {
            if (left + column + j < n) q[(left + column + j) * n + row] = sums[j] * (-1 / kUnit) * scales[row];
          }
        });
      }
    }
  }
}

class BackTransformation {
 public:
  BackTransformation(Plan& plan, int most_matrices, int n) : plan_(plan), n_(n) {
    factors_ = plan.scratch<float>(int64_t{most_matrices} * round_up(n, kPanel) * kPanel);
    weights_ = plan.scratch<float>(int64_t{most_matrices} * n * kPanel);
  }

  // It overwrites the rows of `vectors`.
  void run(const Reflectors& reflectors, const Eigenvectors& vectors, Buffer<float> q, int batch) const {
    plan_.launch(kernel("divide::factor_panels"),
                 {.grid = {ceil_div(n_, kPanel), batch},
                  .block = kFactorThreads,
                  .shared = sizeof(FactorMemory),
                  .dependent = true},
                 reflectors.rows, factors_, n_);
    int strip = kProductTile;
    while (strip > kShortestStrip && ceil_div(n_, strip - 32) * batch <= plan_.device.multiprocessors) strip -= 32;
    plan_.launch(
        kernel("divide::apply_panels"),
        {.grid = {ceil_div(n_, strip), batch}, .block = kProductThreads, .shared = kProductBytes, .dependent = true},
        reflectors.rows, factors_, vectors.rows, vectors.order, weights_, q, n_, strip);
  }

 private:
  Plan& plan_;
  int n_;
  Buffer<float> factors_, weights_;
};

}  // namespace divide
