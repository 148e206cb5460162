#pragma once

// The little of PyTorch's stable C interface (from 2.10) that is needed, so that hone builds without its headers.

#include <cuda.h>

#include <cstdint>
#include <memory>

#include "support/error.h"
#include "support/library.h"

namespace hone::torch {

using Handle = struct OpaqueTensor*;
using Value = uint64_t;  // on the dispatcher's stack: a tensor's owning handle, or the bits of a number
using BoxedKernel = void (*)(Value* stack, uint64_t arguments, uint64_t results);

constexpr uint64_t kInterfaceVersion = uint64_t{2} << 56 | uint64_t{10} << 48;

// PyTorch has loaded both libraries already. Each function returns 0 if it succeeds.
struct Shim {
  SharedLibrary library{{"libtorch_cpu.so"}};

#define HONE_SHIM(name, ...) int32_t (*name)(__VA_ARGS__) = library.symbol<decltype(name)>("aoti_torch_" #name)
  HONE_SHIM(delete_tensor_object, Handle);
  HONE_SHIM(get_data_ptr, Handle, uint64_t*);
  HONE_SHIM(get_dim, Handle, int64_t*);
  HONE_SHIM(get_sizes, Handle, const int64_t**);
  HONE_SHIM(get_dtype, Handle, int32_t*);
  HONE_SHIM(get_device_type, Handle, int32_t*);
  HONE_SHIM(get_device_index, Handle, int32_t*);
  HONE_SHIM(is_contiguous, Handle, bool*);
  HONE_SHIM(empty_strided, int64_t rank, const int64_t* sizes, const int64_t* strides, int32_t dtype,
            int32_t device_type, int32_t device, Handle*);
  HONE_SHIM(new_uninitialized_tensor, Handle*);
  HONE_SHIM(library_init_impl, const char* space, const char* key, const char* file, uint32_t line, void** library);
#undef HONE_SHIM

  int32_t (*library_impl)(void* library, const char* name, BoxedKernel kernel,
                          uint64_t version) = library.symbol<decltype(library_impl)>("torch_library_impl");
  int32_t (*get_const_data_ptr)(Handle,
                                uint64_t*) = library.symbol<decltype(get_const_data_ptr)>("torch_get_const_data_ptr");

  // Of a constant such as "dtype_float32".
  [[nodiscard]] int32_t code(const std::string& name) const {
    return library.symbol<int32_t (*)()>("aoti_torch_" + name)();
  }

  int32_t cuda = code("device_type_cuda"), byte = code("dtype_uint8");
};

inline const Shim& shim() {
  static const Shim instance;
  return instance;
}

inline CUstream current_stream(int32_t device) {
  static const auto get =
      SharedLibrary({"libtorch_cuda.so"}).symbol<int32_t (*)(int32_t, CUstream*)>("aoti_torch_get_current_cuda_stream");
  CUstream stream = nullptr;
  if (get(device, &stream) != 0) throw Error("PyTorch has no stream on device {}", device);
  return stream;
}

struct Release {
  void operator()(Handle tensor) const { shim().delete_tensor_object(tensor); }
};
using OwnedTensor = std::unique_ptr<OpaqueTensor, Release>;

}  // namespace hone::torch
