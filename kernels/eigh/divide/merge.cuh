// One level of divide and conquer, in three kernels, and the sort after the last level.
//
// A node's eigenpairs are in no order. A merge puts those of the secular equation's roots first, and then the
// children's that it leaves alone. In every grid, y is the node and z the matrix.
#pragma once

#include "divide/product.cuh"
#include "divide/secular.cuh"
#include "divide/tree.cuh"

namespace divide {

// A child's eigenpair. A node lists the coupled ones of its first child, those of its second, and then the others.
struct alignas(16) Source {
  double pole;
  float z;
  int row;
};

struct alignas(8) Coupling {
  int in_first, in_both;  // how many eigenpairs are coupled
  float rho;
};

__forceinline__ int64_t node_index() { return int64_t{blockIdx.z} * gridDim.y + blockIdx.y; }

// A thread for each of the children's eigenpairs. `poles` gets the coupled ones in ascending order, and `merged_values`
// the eigenvalues of the others. It needs a double of shared memory for each row of the node.
__global__ void deflate(const float* beside, const float* scales, const double* values, const float* vectors,
                        Coupling* couplings, Source* sources, Pole* poles, double* merged_values, int n) {
  wait_for_previous_step();
  HONE_PHASE("gather");
  const int64_t matrix = blockIdx.z;
  const Node node(blockIdx.y, gridDim.y, n);
  const int64_t start = matrix * n + node.start;
  const int size = node.size(), first_size = node.middle - node.start, mine = grid_thread();
  const float link = scales[matrix] * beside[matrix * n + node.middle - 1], rho = fabsf(link);
  const auto z_of = [&](int i) {
    const float* at_cut = vectors + (start + i) * row_stride(n) + node.middle;
    return i < first_size ? at_cut[-1] / kUnit : at_cut[0] * copysignf(1 / kUnit, link);
  };
  double* const keys = dynamic_shared<double>();
  int in_first = 0, in_both = 0, before = 0;  // the last counts the coupled ones before this thread's
  for (int first = 0; first < size; first += blockDim.x) {
    const int i = first + threadIdx.x;
    const bool coupled = i < size && is_coupled(rho, z_of(i), size);
    if (i < size) keys[i] = coupled ? values[start + i] : INFINITY;
    if (i == mine) before = in_both;
    in_first += __syncthreads_count(coupled && i < first_size);
    in_both += __syncthreads_count(coupled);
  }
  if (mine == 0) couplings[node_index()] = {in_first, in_both, rho};
  if (mine >= size) return;

  HONE_PHASE("rank");
  for (int i = mine - threadIdx.x; i < mine; ++i) before += keys[i] != INFINITY;
  const double value = values[start + mine];
  if (keys[mine] == INFINITY) {
    const int place = in_both + mine - before;
    sources[start + place] = {0, 0, node.start + mine};
    merged_values[start + place] = value;
    return;
  }
  const float z = z_of(mine);
  const int rank = rank_among(keys, size, mine);
  const double pole = value + rank * kPoleGap;
  sources[start + before] = {pole, z, node.start + mine};
  poles[start + rank] = {pole, double{rho} * z * z};
}

// A thread for each root. It needs a Pole of shared memory for each row of the node.
__global__ void find_roots(const Coupling* couplings, const Pole* poles, RootVector* roots, double* merged_values,
                           int n) {
  wait_for_previous_step();
  HONE_PHASE("solve");
  const int64_t start = int64_t{blockIdx.z} * n + node_start(blockIdx.y, gridDim.y, n);
  const Coupling coupling = couplings[node_index()];
  const int count = coupling.in_both, mine = grid_thread();
  if (mine - static_cast<int>(threadIdx.x) >= count) return;
  Pole* const near_poles = dynamic_shared<Pole>();
  for (int i = threadIdx.x; i < count; i += blockDim.x) near_poles[i] = poles[start + i];
  __syncthreads();
  if (mine >= count) return;
  const Root root = secular_root(near_poles, count, mine, coupling.rho);
  merged_values[start + mine] = root.origin + root.offset;
  roots[start + mine] = vector_of(root, coupling.rho, kUnit);
}

constexpr int merge_shared_bytes(int largest_child) {
  return kProductBytes + kProductSide * sizeof(RootVector) + largest_child * sizeof(Source);
}

// A block makes 128 of the node's eigenvectors, in 128 columns of one child. They combine that child's coupled vectors,
// with weights that are computed on the way into shared memory.
__global__ void __launch_bounds__(kProductThreads, 2)
    merge_vectors(const Coupling* couplings, const Source* sources, const RootVector* roots, const float* vectors,
                  float* merged, int n, int column_tiles) {
  wait_for_previous_step();
  HONE_PHASE("copy");
  const Node node(blockIdx.y, gridDim.y, n);
  const int64_t matrix = blockIdx.z;
  const bool second = blockIdx.x / column_tiles % 2;
  const int top = blockIdx.x / column_tiles / 2 * kProductTile, stride = row_stride(n);
  const int left = (second ? node.middle : node.start) + blockIdx.x % column_tiles * kProductTile;
  const int columns = min((second ? node.end : node.middle) - left, kProductTile);
  const int rows = min(node.size() - top, kProductTile);
  if (rows <= 0 || columns <= 0) return;
  const Coupling coupling = couplings[node_index()];
  const int root_rows = max(min(coupling.in_both - top, rows), 0);
  sources += matrix * n + node.start, roots += matrix * n + node.start + top;
  vectors += matrix * square_entries(n) + left;
  merged += matrix * square_entries(n) + (node.start + top) * stride + left;

  if (const int column = threadIdx.x % 32 * 4; column < columns) {
    constexpr int kAhead = 4, kWarps = kProductThreads / 32;
    for (int first = root_rows + threadIdx.x / 32; first < rows; first += kAhead * kWarps) {
      Quad quads[kAhead];
#pragma unroll
      for (int i = 0; i < kAhead; ++i) {
        const int row = sources[top + min(first + i * kWarps, rows - 1)].row;
        quads[i] = (row >= node.middle) == second ? load<4>(vectors + row * stride + column) : Quad{};
      }
#pragma unroll
      for (int i = 0; i < kAhead; ++i) {
        if (first + i * kWarps < rows) store(merged + (first + i * kWarps) * stride + column, quads[i]);
      }
    }
  }
  if (root_rows == 0) return;

  HONE_PHASE("multiply");
  const int depth = second ? coupling.in_both - coupling.in_first : coupling.in_first;
  auto* const near_roots = reinterpret_cast<RootVector*>(dynamic_shared<char>() + kProductBytes);
  auto* const near_sources = reinterpret_cast<Source*>(near_roots + kProductSide);
  if (threadIdx.x < root_rows) near_roots[threadIdx.x] = roots[threadIdx.x];
  // Within each slice they are transposed, so that the lanes read neighbours. A pole far away pads the last one.
  const auto near_source = [&](int k) -> Source& { return near_sources[(k & ~31) + (k & 3) * 8 + (k >> 2 & 7)]; };
  for (int k = threadIdx.x; k < round_up(depth, kProductDepth); k += kProductThreads) {
    near_source(k) = k < depth ? sources[(second ? coupling.in_first : 0) + k] : Source{1e9, 0, 0};
  }
  Product product(root_rows, columns);
  product.add<Right::along_width>(depth, [&](Operands& operands, int first) {
    operands.right.fill_along_width([&](Quad& quad, int, int column, int step) {
      const int k = first + step;
      copy_async(&quad, vectors + (near_source(k).row * stride + column), k < depth && column < columns);
    });
    Source four[4];
    operands.left.fill_along_depth([&](Quad& quad, int i, int row, int step) {
      for (int j = 0; j < 4 && i == 0; ++j) four[j] = near_source(first + step + j);
      if (row >= root_rows) return;
      const RootVector root = near_roots[row];
      Quad weights;
      for (int j = 0; j < 4; ++j) weights[j] = root.entry(four[j].pole, four[j].z);
      quad = weights;
    });
  });

  HONE_PHASE("store");
  product.visit_quads(
      [&](Quad& sums, int row, int column) { store(merged + row * stride + column, scaled_quad(sums, 1 / kUnit)); });
}

// A thread for each eigenvalue, and y is the matrix. It needs n doubles of shared memory.
__global__ void sort_values(const double* values, const float* scales, const float* factors, float* sorted, int* order,
                            int n) {
  wait_for_previous_step();
  const int64_t matrix = blockIdx.y;
  const int mine = grid_thread();
  double* const keys = dynamic_shared<double>();
  for (int i = threadIdx.x; i < n; i += blockDim.x) keys[i] = values[matrix * n + i];
  __syncthreads();
  if (mine >= n) return;
  const int64_t place = matrix * n + rank_among(keys, n, mine);
  sorted[place] = keys[mine] / scales[matrix] * factors[matrix];
  order[place] = mine;
}

}  // namespace divide
