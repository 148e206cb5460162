// Householder QR of many matrices of up to 64 x 32, tall or wide, in FP32, in one launch and without scratch.
//
// A team of 4 to 16 lanes holds a matrix in registers, each lane some whole columns (layout.cuh), so no sum crosses
// lanes. Warps never wait for one another, and every matrix takes the same path, whatever its condition. The phases:
// - fetch: the warp's matrices come into shared memory (copies.cuh);
// - scale: each lane takes its columns, and scales each by a power of two (factor.cuh);
// - factor: in each step one lane hands its column to the team as a reflector (reflection.cuh), and all reflect
//   theirs. R leaves a few columns at a time (factor.cuh);
// - form q: the reflectors are applied backwards to the identity, and its columns get back norm 1 (form_q.cuh).
//
// A plan compiles one instance of the kernel. 23 cover the range, with Q or without.
#pragma once

#include <hone/plan.cuh>

#include "tiny/factor.cuh"
#include "tiny/form_q.cuh"

namespace tiny {

// `inverse` is inverse_of_size(m * n).
template <int kRows, int kLanes, int kSlots>
__global__ void __launch_bounds__(32 * Layout{kRows, kLanes, kSlots}.warps())
    factor_matrices(const float* a, float* qt, float* rt, int batch, int m, int n, unsigned inverse, bool with_q) {
  constexpr Layout kLayout{kRows, kLanes, kSlots};
  constexpr int kWarps = kLayout.warps(), kTeams = kLayout.teams(), kWarpFloats = kLayout.warp_floats();
  const int warp = __shfl_sync(kFullWarp, threadIdx.x / 32, 0);  // shows the compiler that all lanes agree
  const int first = (blockIdx.x * kWarps + warp) * kTeams, count = min(kTeams, batch - first), k = min(m, n);
  if (count <= 0) return;
  float* shared = held_shared(dynamic_shared<float>() + warp * kWarpFloats);

  HONE_PHASE("fetch");
  const int pitch = kLayout.input_pitch(m * n);
  fetch(shared, a + int64_t{first} * (m * n), count, m * n, pitch, inverse);

  HONE_PHASE("scale");
  const int matrix = min(own_lane() / kLanes, count - 1);  // spare teams repeat the last one, and write nothing
  Factorizer<kLayout> factorizer(shared, shared + matrix * pitch, m, n);

  HONE_PHASE("factor");
  factorizer.factor({rt + int64_t{first} * (k * n), count, k, n}, with_q);
  if (!with_q) return;

  HONE_PHASE("form q");
  __syncwarp();
  form_q<kLayout>({qt + int64_t{first} * (m * k), count, m, k}, shared);
}

// `a` is row-major, and `qt` and `rt` get the transposes of Q and R. Without kWithQ, `qt` is not used.
// Returns false, having planned nothing, for a shape outside the range.
template <bool kWithQ>
bool plan_qr(Plan& plan, Buffer<const float> a, Buffer<float> qt, Buffer<float> rt, int batch, int m, int n) {
  if (m < 1 || n < 1 || m > kMostRows || n > kMostColumns) return false;
  if (batch == 0) return true;
  const Layout layout = choose_layout(m, n);
  const LaunchShape shape{.grid = ceil_div(batch, layout.warps() * layout.teams()),
                          .block = 32 * layout.warps(),
                          .shared = layout.warps() * layout.warp_floats() * sizeof(float)};
  plan.launch(kernel("tiny::factor_matrices", layout.rows, layout.lanes, layout.slots), shape, a, kWithQ ? qt : rt, rt,
              batch, m, n, int64_t{inverse_of_size(m * n)}, kWithQ);
  return true;
}

}  // namespace tiny
