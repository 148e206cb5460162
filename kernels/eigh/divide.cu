// Batched symmetric eigendecomposition in FP32's accuracy, for capability 90, n from 33 to 8192 and any batch.
//
// There are three stages, which share only the structs of divide/stages.cuh:
//
// 1. Reduction (divide/reduction.cuh). Householder reflectors take A to a tridiagonal T, from the last row to the
//    first. The lower triangle stays on the chip, as 32 x 32 tiles in the registers and shared memory of a team of
//    blocks, and each row costs one sweep over them. As the matrix shrinks, smaller teams take it over.
// 2. Tridiagonal eigenproblem (divide/tridiagonal.cuh). Cuppen's divide and conquer. Its secular equations are solved
//    in FP64, which makes the eigenvectors orthogonal without rotations or corrected weights.
// 3. Back-transformation (divide/back_transformation.cuh). Panels of 128 reflectors turn T's eigenvectors into A's.
//
// The products of stages 2 and 3 run on tensor cores, with each operand as two halves (divide/product.cuh).
//
// Layout: between the stages, reflectors and eigenvectors are the rows of row-major matrices. Only the very last
// product transposes them into q. A matrix that is not finite is decomposed without the offending entries, and gets
// eigenvalues of NaN.
//
// These knobs take the paths of large sizes at n = 100:
//   clusters   kFewTiles=2 kTeamWarps=2 kHeldTiles=1 kMostSharedTiles=1, with kFewTiles=28 for tiles in shared memory
//   grid team  kLargestCluster=0 kTeamWarps=2 kHeldTiles=1 kMostSharedTiles=1
//   tiling     kPanel=32 kProductTile=32 kLongestSum=32 kRenormalizeAbove=32 kRankThreads=32 kRootThreads=32
#include <hone/plan.cuh>

#include "divide/back_transformation.cuh"
#include "divide/reduction.cuh"
#include "divide/tridiagonal.cuh"

// A larger batch goes in parts, which bounds the scratch memory at about 16 bytes for each of these entries.
// The small value is for tests.
HONE_KNOB(kPartEntries, 268435456, {8192, 268435456});

HONE_PLAN(Plan& plan, const Eigh& io) {
  const int n = io.n;
  if (n < 33 || n > 8192 || plan.device.capability != 90) return plan.decline();

  constexpr int kMostInGrid = 32768;
  const int64_t size = int64_t{n} * n;
  const int room = min(max(static_cast<int>(kPartEntries / divide::square_entries(n)), 1), kMostInGrid);
  const int most = ceil_div(io.batch, ceil_div(io.batch, room));

  const divide::Reduction reduction(plan, most, n);
  const divide::TridiagonalSolver solver(plan, most, n);
  const divide::BackTransformation back_transformation(plan, most, n);
  for (int64_t first = 0; first < io.batch; first += most) {
    const int batch = min(most, static_cast<int>(io.batch - first));
    const auto [tridiagonal, reflectors] = reduction.run(io.a + first * size, batch);
    const divide::Eigenvectors vectors = solver.run(tridiagonal, io.values + first * n, batch);
    back_transformation.run(reflectors, vectors, io.q + first * size, batch);
  }
}
