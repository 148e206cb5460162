// The eigendecomposition of symmetric matrices of 1 to 128 rows, in one launch and without scratch.
//
// Algorithm
//   1. Householder reflectors H take the scaled matrix to a tridiagonal T = H'A H, in FP32 (householder.cuh).
//   2. T is nudged by less than eps, so that it has no zero beside its diagonal and seldom has ties (tridiagonal.cuh).
//   3. Sturm counts isolate all eigenvalues at once, and Newton's method finishes them, in FP64 (values.cuh).
//   4. Each eigenvector is a twisted solution of T's three-term recurrence, in FP64 (vectors.cuh).
//   5. The residuals are measured. They prove the vectors orthogonal, but for those of very close eigenvalues, whose
//      products are measured and removed (certify.cuh).
//   6. A matrix that fails this proof is solved again by shifted QR steps, which always converge (rotations.cuh). That
//      is rare, and so step 3 need not succeed. A diagonal T also goes there, as it needs no step and no nudge.
//   7. Q is H times T's eigenvectors (householder.cuh).
//
// Layout
//   A team of kN threads, where kN is n rounded up to a size in the plan, has a matrix. Thread i keeps row i in
//   registers during step 1, and has eigenpair i from then on. A block is one team, or one warp of several small
//   teams. Where the batch leaves the card idle, a team of 32 is the first of several warps, or crews, that share the
//   search of step 3. All else is in shared memory (work.cuh).
//
// Range
//   n from 1 to 128, any batch, in the strict tier. It needs capability 80, and fast FP64 to be fast.
#include <hone/opaque.cuh>
#include <hone/plan.cuh>

#include "small/certify.cuh"
#include "small/householder.cuh"
#include "small/rotations.cuh"
#include "small/transfer.cuh"
#include "small/tridiagonal.cuh"
#include "small/values.cuh"
#include "small/vectors.cuh"

HONE_KNOB(kIdleCrews, 4, {1, 2, 4, 8});  // warps that search for one matrix's eigenvalues on an idle card
HONE_KNOB(kIdleStages, 2, {1, 2, 4});    // more stages do less arithmetic, but have more code to fetch
HONE_KNOB(kBusyStages, 4, {2, 4, 8});

namespace small {

template <int kN, int kCrews, int kStages>
__global__ void __launch_bounds__(block_threads(kN, kCrews))
    decompose(const float* __restrict__ a, float* __restrict__ q, float* __restrict__ values, int batch, int n) {
  static_assert(kCrews == 1 || kN == 32, "a crew is a warp");
  const int team = kN < 32 ? threadIdx.x / kN : 0;
  const int crew = kCrews > 1 ? __shfl_sync(kFullWarp, threadIdx.x / kN, 0) : 0;  // shows that the warp agrees
  const int64_t wanted = int64_t{blockIdx.x} * block_teams(kN) + team;
  const int64_t matrix = min(wanted, int64_t{batch} - 1);  // spare teams keep the others company
  auto& work = *reinterpret_cast<Work<kN>*>(shuffled_shared(dynamic_shared<char>()) + team * kWorkBytes<kN>);

  Tridiagonal t{};
  if (crew == 0) {
    HONE_PHASE("load");
    float row[kN];
    const auto [diagonal, unscale] = load_scaled(work, a + matrix * n * n, n, row);
    HONE_PHASE("reduce");
    const Band band = reduce<kN, kStages>(work, row, diagonal, n);
    HONE_PHASE("tabulate");
    t = tabulate(work, band, unscale, n);
  }
  __syncthreads();

  HONE_PHASE("isolate");
  const double guess = isolate_value<kN, kCrews>(work, crew, n);
  if (crew > 0) return;
  HONE_PHASE("polish");
  Eigenvalue own{polish_value(work, guess, n), member<kN>()};
  HONE_PHASE("vectors");
  const float residual = find_vector(work, own.value, n);
  HONE_PHASE("certify");
  const bool solved = certify(work, own.value, residual, !t.is_diagonal, n);
  HONE_PHASE("rotations");
  if (any_nearby<kN>(!solved)) own = solve_by_rotations(work, t.band, !solved, own, n);

  HONE_PHASE("reflect back");
  float column[kN];
  reflect_back<kN, kStages>(work, column, n);
  HONE_PHASE("store");
  if (wanted < batch && member<kN>() < n) {
    values[matrix * n + own.place] = static_cast<float>(own.value * t.unscale);
    store_column(q + matrix * n * n + own.place, column, n);
  }
}

// With the smallest of these team sizes that has a thread for each row.
template <int kN, int... kLarger>
void launch_smallest(Plan& plan, const Eigh& io) {
  if (io.n > kN) {
    if constexpr (sizeof...(kLarger) > 0) return launch_smallest<kLarger...>(plan, io);
    return plan.decline();
  }
  const int blocks = ceil_div(io.batch, block_teams(kN)), shared = block_teams(kN) * kWorkBytes<kN>;
  if (shared > plan.device.shared_bytes) return plan.decline();
  const bool idle = kN <= 32 && blocks <= plan.device.multiprocessors;
  const int crews = idle && kN == 32 ? kIdleCrews : 1;
  plan.launch(kernel("small::decompose", kN, crews, idle ? kIdleStages : kBusyStages),
              {.grid = blocks, .block = block_threads(kN, crews), .shared = shared}, io.a, io.q, io.values, io.batch,
              io.n);
}

}  // namespace small

HONE_PLAN(Plan& plan, const Eigh& io) { small::launch_smallest<4, 8, 16, 32, 64, 96, 128>(plan, io); }
