#include "device/gpu/blas.h"

#include <fmt/core.h>
#include <library_types.h>

#include "compile/toolkit.h"
#include "core/outcome.h"
#include "device/arguments.h"
#include "device/gpu/driver.h"

namespace hone::gpu {
namespace {

// The little of cublas_api.h that is needed, so that a machine without a GPU builds without the 400 MB of cuBLAS.
using Create = int (*)(void** handle);
using BatchedGemm = int (*)(void* handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha,
                            uint64_t a, cudaDataType a_type, int lda, int64_t a_stride, uint64_t b, cudaDataType b_type,
                            int ldb, int64_t b_stride, const void* beta, uint64_t c, cudaDataType c_type, int ldc,
                            int64_t c_stride, int batch, int compute, int algorithm);
constexpr std::array kComputeTypes{68, 77, 70};  // CUBLAS_COMPUTE_32F, 32F_FAST_TF32 and 64F
constexpr int kDefaultAlgorithm = -1;
constexpr int kInvalidValue = 7;
constexpr int kNotSupported = 15;

struct Blas {
  Blas() {
    if (const int status = library.symbol<Create>("cublasCreate_v2")(&handle)) {
      throw Fault(Outcome::inconclusive, fmt::format("cuBLAS did not start (status {})", status));
    }
  }

  SharedLibrary library = load_cuda_library("cublas");
  BatchedGemm gemm = library.symbol<BatchedGemm>("cublasGemmStridedBatchedEx");
  void* handle = nullptr;
};

cudaDataType data_type(const Operand& operand) {
  switch (operand.data.element) {
    case Element::f64:
      return CUDA_R_64F;
    case Element::f16:
      return CUDA_R_16F;
    case Element::bf16:
      return CUDA_R_16BF;
    default:
      return CUDA_R_32F;
  }
}

}  // namespace

void enqueue_gemm(const Gemm& gemm, const Bindings& call) {
  static const Blas blas;
  const std::array single{static_cast<float>(gemm.alpha), static_cast<float>(gemm.beta)};
  const bool wide = gemm.compute == Compute::f64;
  const void* alpha = wide ? static_cast<const void*>(&gemm.alpha) : single.data();
  const void* beta = wide ? static_cast<const void*>(&gemm.beta) : &single[1];
  const auto narrow = [](int64_t value) { return static_cast<int>(value); };

  // cuBLAS is column-major, where the same memory holds c' = b' a'.
  const auto& [first, second, c] = std::tie(gemm.b, gemm.a, gemm.c);
  const int status =
      blas.gemm(blas.handle, first.transposed ? 1 : 0, second.transposed ? 1 : 0, narrow(gemm.n), narrow(gemm.m),
                narrow(gemm.k), alpha, address_of(first.data, call), data_type(first), narrow(first.row_stride),
                first.batch_stride, address_of(second.data, call), data_type(second), narrow(second.row_stride),
                second.batch_stride, beta, address_of(c.data, call), data_type(c), narrow(c.row_stride), c.batch_stride,
                narrow(gemm.batch), kComputeTypes.at(static_cast<size_t>(gemm.compute)), kDefaultAlgorithm);
  if (status == 0) return;
  Event probe;  // reports an earlier kernel's fault, if that is the cause
  probe.record();
  static_cast<void>(probe.since(probe));
  throw Fault(status == kInvalidValue || status == kNotSupported ? Outcome::bad_plan : Outcome::inconclusive,
              fmt::format("cuBLAS refused a product (status {})", status));
}

}  // namespace hone::gpu
