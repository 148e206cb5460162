// A prefix sum in three steps, for any size: sum each piece of the input, scan those sums, and then scan each piece
// from its own start. A warp has a piece. The input is read twice.
#include <hone/memory.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>

#include "warp_scan.cuh"

HONE_KNOB(kPiece, 8192, {1024, 2048, 4096, 8192, 16384, 32768});

__global__ void sum_pieces(const float* x, double* sums, int64_t size) {
  const int64_t first = static_cast<int64_t>(blockIdx.x) * kPiece, end = min(size, first + kPiece);
  float sum = 0;
  for (int64_t i = first + threadIdx.x; i < end; i += 32) sum += x[i];
  sum = warp_reduce(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// A warp walks from `first` to `end`, 32 elements at a time, and carries the sum in FP64.
template <typename T>
void scan_range(const T* from, T* to, int64_t first, int64_t end, double carry) {
  for (int64_t i = first + threadIdx.x; i - threadIdx.x < end; i += 32) {
    const T sum = warp_scan(i < end ? from[i] : 0);
    if (i < end) to[i] = carry + sum;
    carry += __shfl_sync(kFullWarp, sum, 31);
  }
}

__global__ void scan_sums(double* sums, int pieces) { scan_range(sums, sums, 0, pieces, 0); }

__global__ void scan_pieces(const float* x, const double* sums, float* out, int64_t size) {
  const int64_t first = static_cast<int64_t>(blockIdx.x) * kPiece;
  scan_range(x, out, first, min(size, first + kPiece), blockIdx.x > 0 ? sums[blockIdx.x - 1] : 0);
}

HONE_PLAN(Plan& plan, const Scan& io) {
  const int pieces = ceil_div(int64_t{io.size}, kPiece);
  const auto sums = plan.scratch<double>(pieces);
  plan.launch(kernel("sum_pieces"), {.grid = pieces, .block = 32}, io.x, sums, io.size);
  plan.launch(kernel("scan_sums"), {.grid = 1, .block = 32}, sums, pieces);
  plan.launch(kernel("scan_pieces"), {.grid = pieces, .block = 32}, io.x, sums, io.out, io.size);
}
