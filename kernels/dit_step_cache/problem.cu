// The judge's side of the step cache, in FP64.
#include <hone/judge/elements.cuh>
#include <hone/judge/inputs.cuh>
#include <hone/problem.cuh>

__global__ void draw_residual(const Bf16* previous, Bf16* residual, float* threshold, const uint64_t* seed, int tokens,
                              int width, Family family, float limit) {
  const Random random = Random{*seed}[1000];
  const float close = 0.97f + 0.06f * random[0].below(1000) / 1000;
  const float change = limit * (family == Family::reuse ? 0.5f : family == Family::close ? close : 2);
  const int token = random[1].below(tokens);
  for (int64_t i = grid_thread(); i < int64_t{tokens} * width; i += grid_threads()) {
    const float weight = family != Family::localized ? 1 : i / width == token ? tokens : 0;
    residual[i] = float{previous[i]} + change * weight * random[2][i].normal();
  }
  if (grid_thread() == 0) *threshold = limit;
}

HONE_GENERATE(Plan& plan, const TokensCase& io) {
  const int64_t size = int64_t{io.tokens} * io.width;
  Inputs inputs(plan, io.seed);
  inputs.normal(io.previous, size);
  inputs.normal(io.hidden, size);
  inputs.normal(io.cached, size);
  plan.launch(kernel("draw_residual"), spread(size), io.previous, io.residual, io.threshold, io.seed, io.tokens,
              io.width, io.family, io.limit);
}

__global__ void sum_changes(const Bf16* residual, const Bf16* previous, int64_t size, double* sums) {
  double moved = 0, total = 0;
  for (int64_t i = grid_thread(); i < size; i += grid_threads()) {
    moved += fabs(exact(residual[i]) - exact(previous[i])), total += fabs(exact(previous[i]));
  }
  atomicAdd(sums, moved), atomicAdd(sums + 1, total);
}

__global__ void compare_decision(const double* sums, const float* threshold, const float* change, const int* reused,
                                 double* residuals) {
  const double wanted = sums[0] / sums[1];
  residuals[1] = share_of(*change - wanted, 1e-4 * wanted);
  residuals[2] = *reused == (wanted < *threshold) ? 0
                 : *reused >> 1 != 0              ? INFINITY
                                                  : share_of(wanted - *threshold, 1e-4 * wanted);
}

__global__ void compare_output(const Bf16* hidden, const Bf16* cached, const int* reused, const Bf16* out, int64_t size,
                               double* share) {
  check_output(out, size, share, [&](int64_t i) {
    if (*reused == 0) return Expected{exact(hidden[i]), 0};
    return one_rounding(exact(hidden[i]) + exact(cached[i]), fabs(exact(hidden[i])) + fabs(exact(cached[i])));
  });
}

HONE_CHECK(Plan& plan, const TokensCheck& io) {
  const int64_t size = int64_t{io.tokens} * io.width;
  const auto sums = clear(plan, plan.scratch<double>(2), 2);
  clear(plan, io.residuals, 1);
  plan.launch(kernel("sum_changes"), spread(size), io.residual, io.previous, size, sums);
  plan.launch(kernel("compare_decision"), {}, sums, io.threshold, io.change, io.reused, io.residuals);
  plan.launch(kernel("compare_output"), spread(size), io.hidden, io.cached, io.reused, io.out, size, io.residuals);
}
