// On Hopper, for n a multiple of 8. The weights are copied with rows that TMA can read. Then one kernel runs twice: for
// the users' terms, and for the candidates, whose sums start from their user's term.
//
// A block stays on its multiprocessor, and takes tiles of 128 x kColumns outputs. One thread feeds 64 of the depth at a
// time to two warpgroups, which have 64 rows each. Neighbouring blocks have the same candidate, so its embeddings come
// from memory once.
#include <hone/plan.cuh>
#include <hone/wgmma.cuh>

HONE_KNOB(kColumns, 256, {128, 256});
HONE_KNOB(kStages, 4, {3, 4, 5, 6});

constexpr int kDepth = 64;

struct Step {
  Tile<Fp16, 64, kDepth> weights[2];
  Tile<Fp16, kDepth, kColumns> embeddings;
};
using Steps = Pipeline<Step, kStages>;

// A block for each row of each of the two matrices.
__global__ void pad_rows(const Fp16* first, const Fp16* second, Fp16* padded, int k_first, int k_second, int stride) {
  const int k = blockIdx.y == 0 ? k_first : k_second;
  const Fp16* row = (blockIdx.y == 0 ? first : second) + int64_t{blockIdx.x} * k;
  padded += (int64_t{blockIdx.y} * gridDim.x + blockIdx.x) * stride;
  for (int i = threadIdx.x; i < stride; i += blockDim.x) padded[i] = i < k ? row[i] : Fp16(0.0f);
}

__forceinline__ void load_sums(float (&sums)[kColumns / 2], const Fp16* from, int n, int rows, int columns) {
#pragma unroll
  for (int i = 0; i < kColumns / 2; i += 2) {
    const bool inside = sum_row(i) < rows && sum_column(i) < columns;
    const auto pair = widen(inside ? load_packed<2>(from + sum_row(i) * n + sum_column(i)) : Vector<Fp16, 2>{});
    sums[i] = pair[0], sums[i + 1] = pair[1];
  }
}

// out[i] = weights[kForUsers] * embeddings[i], and for candidates also terms[user[i]].
template <bool kForUsers>
__global__ void __launch_bounds__(384, 1)
    compress(const __grid_constant__ TensorMap weights, const __grid_constant__ TensorMap embeddings, const Fp16* terms,
             const int* user, Fp16* out, int count, int m, int n, int k) {
  Steps& steps = *dynamic_shared<Steps>();
  if (threadIdx.x == 0) steps.init(8);
  __syncthreads();
  const int down = ceil_div(m, 128), across = ceil_div(n, kColumns), depth = ceil_div(k, kDepth);
  const auto for_each_tile = [&](auto visit) {
#pragma unroll 1
    for (int tile = blockIdx.x; tile < count * across * down; tile += gridDim.x) {
      visit(tile / down / across, tile % down * 128, tile / down % across * kColumns);
    }
  };

  unsigned done = 0;
  if (const int group = warpgroup() - 1; group < 0) {
    shrink_registers<40>();
    if (threadIdx.x != 0) return;
    for_each_tile([&](int item, int row, int column) {
#pragma unroll 1
      for (int j = 0; j < depth; ++j) {
        steps.produce(done++, [&](Step& step, Barrier& barrier) {
          for (int g = 0; g < 2; ++g) load_tile(step.weights[g], barrier, weights, kForUsers, row + 64 * g, j * kDepth);
          load_tile(step.embeddings, barrier, embeddings, item, j * kDepth, column);
        });
      }
    });
  } else {
    grow_registers<232>();
    for_each_tile([&](int item, int row, int column) {
      row += 64 * group;
      float sums[kColumns / 2];
      if (!kForUsers) load_sums(sums, terms + (int64_t{user[item]} * m + row) * n + column, n, m - row, n - column);
#pragma unroll 1
      for (int j = 0; j < depth; ++j, ++done) {
        const Step& step = steps.wait(done);
        start_product(sums, step.weights[group], step.embeddings, !kForUsers || j > 0);
        wait_for_products<1>(sums);
        if (j > 0) steps.release(done - 1);
      }
      wait_for_products<0>(sums);
      steps.release(done - 1);
      store_sums(out + (int64_t{item} * m + row) * n + column, n, sums, m - row, n - column);
    });
  }
}

HONE_PLAN(Plan& plan, const Request& io) {
  if (plan.device.capability != 90 || io.n % 8 != 0 || sizeof(Steps) > plan.device.shared_bytes) return plan.decline();
  const int stride = round_up(max(io.k_c, io.k_u), kDepth);
  const auto padded = plan.scratch<Fp16>(int64_t{2} * io.m * stride),
             terms = plan.scratch<Fp16>(int64_t{io.users} * io.m * io.n);
  plan.launch(kernel("pad_rows"), {.grid = {io.m, 2}, .block = 256}, io.w_c, io.w_u, padded, io.k_c, io.k_u, stride);

  const auto compress = [&](bool for_users, Buffer<const Fp16> embeddings, Buffer<Fp16> out, int count, int k) {
    const int blocks = min(count * ceil_div(io.m, 128) * ceil_div(io.n, kColumns), plan.device.multiprocessors);
    plan.launch(kernel("compress", for_users), {.grid = blocks, .block = 384, .shared = sizeof(Steps)},
                tiles_of(padded, 2, io.m, stride, 64), tiles_of(embeddings, count, k, io.n, kDepth), terms, io.user,
                out, count, io.m, io.n, k);
  };
  compress(true, io.e_u, terms, io.users, io.k_u);
  compress(false, io.e_c, io.out, io.candidates, io.k_c);
}
