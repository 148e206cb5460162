#include "device/emulator/gemm.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <bit>

#include "executor/arguments.h"

namespace hone::emulator {
namespace {

// Calls `use` with a typed pointer to one matrix of the batch.
template <typename Use>
void with_matrix(const Operand& operand, const Bindings& call, int64_t member, const Use& use) {
  void* base = std::bit_cast<void*>(address_of(operand.data, call));
  const int64_t start = member * operand.batch_stride;
  if (operand.data.element == Element::f64) use(static_cast<double*>(base) + start);
  if (operand.data.element == Element::f32) use(static_cast<float*>(base) + start);
  if (operand.data.element == Element::f16) use(static_cast<__half*>(base) + start);
  if (operand.data.element == Element::bf16) use(static_cast<__nv_bfloat16*>(base) + start);
}

double round_to_tf32(double value) {
  return std::bit_cast<float>((std::bit_cast<uint32_t>(static_cast<float>(value)) + 0x1000) & 0xFFFFE000);
}

std::vector<double> gather(const Operand& operand, const Bindings& call, int64_t member, int64_t rows, int64_t columns,
                           bool tf32) {
  std::vector<double> values;
  values.reserve(static_cast<size_t>(rows * columns));
  with_matrix(operand, call, member, [&](const auto* data) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) {
        const auto value =
            static_cast<double>(data[operand.transposed ? j * operand.row_stride + i : i * operand.row_stride + j]);
        values.push_back(tf32 ? round_to_tf32(value) : value);
      }
    }
  });
  return values;
}

}  // namespace

void multiply(const Gemm& gemm, const Bindings& call) {
  const bool tf32 = gemm.compute == Compute::tf32 && gemm.a.data.element == Element::f32;
  const auto columns = static_cast<size_t>(gemm.n);
  for (int64_t member = 0; member < gemm.batch; ++member) {
    const std::vector<double> a = gather(gemm.a, call, member, gemm.m, gemm.k, tf32);
    const std::vector<double> b = gather(gemm.b, call, member, gemm.k, gemm.n, tf32);
    for (int64_t i = 0; i < gemm.m; ++i) {
      std::vector<double> sums(columns);
      for (int64_t l = 0; l < gemm.k; ++l) {
        const double factor = a[static_cast<size_t>(i * gemm.k + l)];
        const double* line = &b[static_cast<size_t>(l * gemm.n)];
#pragma omp simd
        for (size_t j = 0; j < columns; ++j) sums[j] += factor * line[j];
      }
      with_matrix(gemm.c, call, member, [&]<typename T>(T* data) {
        T* row = data + i * gemm.c.row_stride;
        for (size_t j = 0; j < columns; ++j) {
          row[j] =
              static_cast<T>(gemm.alpha * sums[j] + (gemm.beta == 0 ? 0 : gemm.beta * static_cast<double>(row[j])));
        }
      });
    }
  }
}

}  // namespace hone::emulator
