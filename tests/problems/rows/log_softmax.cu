#include <hone/plan.cuh>

HONE_KNOB(kFaulty, 0, {0, 1});

enum Way { kRight, kNoMaximum, kDropsNan, kSpreadsNan, kTwoWrong, kUnwritten, kOtherInfinity, kReadsPoison };

__global__ void log_softmax(const float* all, float* all_out, float* limit, int rows, int width, int way) {
  const int row = threadIdx.x;
  const float* x = all + row * width;
  float* out = all_out + row * width;
  const bool nan_poison = out[0] != out[0];

  float top = way == kNoMaximum ? 0 : x[0], sum = 0;
  for (int i = 0; i < width && way != kNoMaximum; ++i) top = fmaxf(top, x[i]);
  for (int i = 0; i < width; ++i) sum += expf(x[i] - top);
  for (int i = 0; i < rows * width && way == kSpreadsNan; ++i) sum += 0 * all[i];
  for (int i = 0; i < width; ++i) out[i] = x[i] - top - logf(sum);

  for (int i = 0; i < width && way == kDropsNan; ++i) out[i] = fmaxf(out[i], -1e30f);
  if (way == kTwoWrong && row == 2) out[5] = out[7] = 42;
  if (way == kReadsPoison && nan_poison) out[0] *= 1.000001f;
  if (way != kUnwritten || row != 1) limit[row] = way == kOtherInfinity ? INFINITY : -INFINITY;
}

HONE_PLAN(Plan& plan, const Rows& io) {
  plan.launch(kernel("log_softmax"), {.block = io.rows}, io.x, io.out, io.limit, io.rows, io.width, kFaulty * io.way);
}
