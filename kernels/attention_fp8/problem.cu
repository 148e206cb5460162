// FP8 attention's side of the judge. The bound is set by what plain FP8, with one scale for each tensor, loses on the
// same input.
#include <hone/judge/attention.cuh>
#include <hone/judge/inputs.cuh>
#include <hone/problem.cuh>

HONE_GENERATE(Plan& plan, const HeadsCase& io) {
  const int64_t size = int64_t{io.batch} * io.heads * io.sequence * io.dim;
  Inputs inputs(plan, io.seed);
  inputs.normal(io.q, size, {.outliers = 1e-3});
  inputs.normal(io.k, size, {.outliers = 1e-3});
  inputs.normal(io.v, size, {.outliers = 1e-3});
}

__global__ void find_largest(const Bf16* x, int64_t size, double* largest) {
  check_elements(size, largest, [&](int64_t i) { return fabsf(x[i]); });
}

// The scale is a power of two, so that BF16 holds the result exactly.
__global__ void round_to_fp8(const Bf16* x, int64_t size, const double* largest, Bf16* rounded) {
  const float scale = exp2f(ceilf(log2f(fmaxf(*largest, 1e-30f) / kLargestFp8)));
  for (int64_t i = grid_thread(); i < size; i += grid_threads()) {
    rounded[i] = scale * static_cast<float>(Fp8(static_cast<float>(x[i]) / scale));
  }
}

Buffer<Bf16> per_tensor_fp8(Plan& plan, Buffer<const Bf16> x, int64_t size) {
  const auto largest = clear(plan, plan.scratch<double>(1), 1);
  const auto rounded = plan.scratch<Bf16>(size);
  plan.launch(kernel("find_largest"), spread(size), x, size, largest);
  plan.launch(kernel("round_to_fp8"), spread(size), x, size, largest, rounded);
  return rounded;
}

__global__ void grade(const double* found, const double* plain, double share, double least, int64_t rows,
                      double* residuals) {
  const double error = RowErrors::at(found).overall();
  residuals[0] = share_of(error, fmax(share * RowErrors::at(plain).overall(), least));
  residuals[1] = RowErrors::at(found).stray_rows / (4 + rows / 5e3);
  residuals[2] = error;
}

HONE_CHECK(Plan& plan, const HeadsCheck& io) {
  const Attention exact{io.q, io.k, io.v, io.batch, io.heads, io.sequence, io.sequence, io.dim, io.causal != 0};
  const int64_t rows = exact.rows(), size = rows * io.dim;
  Attention plain = exact;
  plain.q = per_tensor_fp8(plan, io.q, size);
  plain.k = per_tensor_fp8(plan, io.k, size);
  plain.v = per_tensor_fp8(plan, io.v, size);
  const AttentionReference reference(plan, exact);
  const auto wanted = reference(exact);
  const auto found = compare_rows(plan, io.out, wanted, rows, io.dim);
  const auto lost = compare_rows(plan, reference(plain), wanted, rows, io.dim);

  // Rotation pays where outliers of a query and a key meet, which takes many keys. Few rows leave the error to chance.
  const int keys = io.causal ? io.sequence / 2 : io.sequence;
  const double share = keys >= 8000 && io.dim >= 128 ? 0.5 : keys >= 1000 && rows >= 4000 ? 0.8 : 0;
  const double least = share == 0.5 ? 0.02 : share == 0.8 ? 0.07 : rows >= 400 ? 0.09 : 0.2;
  plan.launch(kernel("grade"), {}, found, lost, share, least, rows, io.residuals);
}
