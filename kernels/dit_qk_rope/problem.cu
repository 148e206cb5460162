// The judge's side of normalised rotary embedding, in FP64.
#include <hone/judge/elements.cuh>
#include <hone/judge/inputs.cuh>
#include <hone/problem.cuh>

HONE_GENERATE(Plan& plan, const TokensCase& io) {
  const int64_t size = int64_t{io.time} * io.height * io.width * io.heads * 128;
  const Normal law{.row = io.family == Family::scaled ? 128 : 0};
  Inputs inputs(plan, io.seed);
  inputs.normal(io.q, size, law);
  inputs.normal(io.k, size, law);
  inputs.normal(io.q_weight, 128, {0.25, 1});
  inputs.normal(io.k_weight, 128, {0.25, 1});
}

__global__ void compare(const Bf16* x, const Bf16* weight, const Bf16* out, int64_t count, int height, int width,
                        int heads, double* share) {
  check_elements(count, share, [&](int64_t head) {
    const int64_t token = head / heads, start = 128 * head;
    const int64_t positions[] = {token / width / height, token / width % height, token % width};
    const int pairs[] = {22, 21, 21};
    double squares = 0, worst = 0;
    for (int i = 0; i < 128; ++i) squares += exact(x[start + i]) * exact(x[start + i]);
    const double root = sqrt(squares / 128 + 1e-6);
    for (int axis = 0, i = 0; axis < 3; ++axis) {
      double angle = positions[axis];
      const double ratio = pow(1e4, -1.0 / pairs[axis]);
      for (int pair = 0; pair < pairs[axis]; ++pair, i += 2, angle *= ratio) {
        const double a = exact(x[start + i]) / root * exact(weight[i]),
                     b = exact(x[start + i + 1]) / root * exact(weight[i + 1]);
        const double cosine = cos(angle), sine = sin(angle), terms = (fabs(a) + fabs(b)) * (1 + angle / 64);
        worst = fmax(worst, share_of_one_rounding(out[start + i], a * cosine - b * sine, terms));
        worst = fmax(worst, share_of_one_rounding(out[start + i + 1], a * sine + b * cosine, terms));
      }
    }
    return worst;
  });
}

HONE_CHECK(Plan& plan, const TokensCheck& io) {
  const int64_t count = int64_t{io.time} * io.height * io.width * io.heads;
  clear(plan, io.residuals, 1);
  plan.launch(kernel("compare"), spread(8 * count), io.q, io.q_weight, io.q_out, count, io.height, io.width, io.heads,
              io.residuals);
  plan.launch(kernel("compare"), spread(8 * count), io.k, io.k_weight, io.k_out, count, io.height, io.width, io.heads,
              io.residuals);
}
