#include "executor/blas.h"

#include <fmt/core.h>
#include <library_types.h>

#include "core/outcome.h"
#include "executor/arguments.h"
#include "executor/driver.h"

namespace hone::gpu {
namespace {

// The little of cublas_api.h that is needed, so that a machine without a GPU builds without the 400 MB of cuBLAS.
using Create = int (*)(void** handle);
using SetStream = int (*)(void* handle, CUstream stream);
using SetWorkspace = int (*)(void* handle, uint64_t address, size_t bytes);
using BatchedGemm = int (*)(void* handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha,
                            uint64_t a, cudaDataType a_type, int lda, int64_t a_stride, uint64_t b, cudaDataType b_type,
                            int ldb, int64_t b_stride, const void* beta, uint64_t c, cudaDataType c_type, int ldc,
                            int64_t c_stride, int batch, int compute, int algorithm);
constexpr std::array kComputeTypes{68, 77, 70};  // CUBLAS_COMPUTE_32F, 32F_FAST_TF32 and 64F
constexpr int kDefaultAlgorithm = -1;
constexpr int kInvalidValue = 7;
constexpr int kNotSupported = 15;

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

struct Blas::Api {
  SharedLibrary library;
  BatchedGemm gemm = library.symbol<BatchedGemm>("cublasGemmStridedBatchedEx");
  SetStream set_stream = library.symbol<SetStream>("cublasSetStream_v2");
  SetWorkspace set_workspace = library.symbol<SetWorkspace>("cublasSetWorkspace_v2");
  void* handle = nullptr;
};

void Blas::start() {
  if (api_) return;
  Api api{load_()};
  if (const int status = api.library.symbol<Create>("cublasCreate_v2")(&api.handle))
    throw Fault(Outcome::inconclusive, fmt::format("cuBLAS did not start (status {})", status));
  api_ = std::make_shared<const Api>(api);
}

void Blas::use(CUstream stream, Span workspace) {
  start();
  if (api_->set_stream(api_->handle, stream) != 0 ||
      api_->set_workspace(api_->handle, workspace.address, workspace.bytes) != 0)
    throw Fault(Outcome::inconclusive, "cuBLAS refused a stream or a workspace");
}

void Blas::enqueue(const Gemm& gemm, const Bindings& call) {
  start();
  const Api& blas = *api_;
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
