// Householder QR of many small matrices, for n from 1 to 64, in one launch.
//
// A matrix is padded with zeros to one of a few sizes, and lies in the registers of 1 to 32 lanes. A warp takes its
// matrices through these phases, and never waits for another warp (the headers are in many/, and layout.cuh tells which
// lane has which entry):
//
//   phase       what the warp does                                                     header
//   1. read     copies its matrices to shared memory, and pads them                    stage
//   2. scale    takes them into registers, each column times a power of two            columns
//   3. factor   applies one reflector after another, in FP32,                          steps, reflection
//               and puts finished columns back: R with A's norms and scale, v, tau     columns
//   4. write    copies the results from shared memory                                  stage
//
// No branch depends on the data, and every sum has a fixed order. Signs are LAPACK's.
#include <hone/plan.cuh>

#include "many/steps.cuh"

// Tiny matrices take less time than starting a block for each warp would.
constexpr int block_warps(int size) { return size <= 16 ? 4 : 1; }

// In a multiprocessor, which leaves a lane 128 or 168 registers.
constexpr int resident_blocks(int size) { return (size <= 48 ? 16 : 12) / block_warps(size); }

template <int kSize, bool kPadded>
__global__ __launch_bounds__(32 * block_warps(kSize), resident_blocks(kSize)) void factor_many(const float* a, float* h,
                                                                                               float* tau, int batch,
                                                                                               int given_n) {
  using Grid = LaneGrid<kSize>;
  const int n = kPadded ? given_n : kSize;

  // The shuffle tells the compiler that all lanes agree.
  const int warp = block_warps(kSize) == 1 ? 0 : __shfl_sync(kFullWarp, threadIdx.x / 32, 0);
  const int64_t first = (int64_t{blockIdx.x} * block_warps(kSize) + warp) * Grid::kMatrices;
  if (first >= batch) return;
  const int count = min(batch - static_cast<int>(first), Grid::kMatrices);
  Stage<Grid>& stage = dynamic_shared<Stage<Grid>>()[warp];

  HONE_PHASE("read");
  stage.read(a + first * n * n, count, n);

  HONE_PHASE("scale");
  typename Grid::Entries entries;
  take_columns<Grid>(entries, stage);

  HONE_PHASE("factor");
  factor_from<Grid>(entries, stage);

  HONE_PHASE("write");
  stage.write(h + first * n * n, tau + first * n, count, n);
}

// Launches the kernel for the first of the sizes that holds the matrices.
template <int kSize, int... kLarger>
void launch_smallest(Plan& plan, const Qr& io) {
  using Grid = LaneGrid<kSize>;
  constexpr int kWarps = block_warps(kSize), kShared = kWarps * sizeof(Stage<Grid>);
  if (io.n <= kSize) {
    plan.launch(kernel("factor_many", kSize, io.n != kSize),
                {.grid = ceil_div(io.batch, kWarps * Grid::kMatrices), .block = 32 * kWarps, .shared = kShared}, io.a,
                io.h, io.tau, io.batch, io.n);
  } else if constexpr (sizeof...(kLarger) > 0) {
    launch_smallest<kLarger...>(plan, io);
  } else {
    plan.decline();
  }
}

HONE_PLAN(Plan& plan, const Qr& io) { launch_smallest<4, 8, 16, 24, 32, 48, 64>(plan, io); }
