#pragma once

#include <cuda.h>

#include <functional>
#include <memory>

#include "executor/planner.h"
#include "support/library.h"

namespace hone::gpu {

// A handle of cuBLAS, which loads when it is first needed. For one thread at a time.
class Blas {
 public:
  explicit Blas(std::function<SharedLibrary()> load) : load_(std::move(load)) {}

  void start();

  // Without this, products go to the default stream and cuBLAS keeps a workspace of its own.
  void use(CUstream stream, Span workspace);

  void enqueue(const Gemm& gemm, const Bindings& call);

 private:
  struct Api;

  std::function<SharedLibrary()> load_;
  std::shared_ptr<const Api> api_;
};

}  // namespace hone::gpu
