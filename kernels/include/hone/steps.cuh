// What a plan is made of: handles to buffers, and descriptions of launches and matrix products.
#pragma once

#include <hone/types.cuh>

namespace hone {

// A place in a tensor or a scratch buffer. A plan cannot read it; a kernel receives it as a T*.
template <typename T>
struct Buffer {
  int id = -1;
  int64_t offset = 0;  // in bytes

  Buffer operator+(int64_t elements) const { return {id, offset + elements * static_cast<int64_t>(sizeof(T))}; }

  template <typename U>
  Buffer<U> as() const {
    return {id, offset};
  }

  template <typename U>
    requires(detail::kIsConst<U> && detail::kElement<U> == detail::kElement<T>)
  operator Buffer<U>() const {
    return {id, offset};
  }
};

// A number that changes from call to call. A plan cannot read it; a kernel receives it as a T.
template <typename T>
struct ScalarInput {
  int id = -1;
};

struct Kernel {
  const char* name;
  int count;
  int64_t values[plan_format::kMostTemplateArguments];
};

// Names a kernel and its template arguments, which are integers: kernel("update", 64, true) is update<64, true>.
template <typename... Values>
Kernel kernel(const char* name, Values... values) {
  return {name, sizeof...(Values), {static_cast<int64_t>(values)...}};
}

struct Dim {
  template <typename X = int, typename Y = int, typename Z = int>
  Dim(X first = 1, Y second = 1, Z third = 1) : x(first), y(second), z(third) {}

  int64_t x, y, z;
};

struct Bytes {
  template <typename T = int>
  Bytes(T value = 0) : count(value) {}

  int64_t count;
};

struct LaunchShape {
  Dim grid = 1;
  Dim block = 1;
  Bytes shared = 0;        // dynamic shared memory
  Dim cluster = 1;         // blocks in a cluster; needs capability 90
  bool dependent = false;  // may start before the previous step ends: see wait_for_previous_step()
  // All blocks are resident at once, so any may wait for any other. The grid must fit the card and have no clusters,
  // and it starts only after the previous step.
  bool cooperative = false;
};

// A tiled view for the tensor memory accelerator. Dimensions run from the innermost.
template <typename T, int kRank>
struct Tiled {
  Buffer<T> data;
  int64_t sizes[kRank];
  int64_t strides[kRank];  // in elements; the first is 1
  int64_t box[kRank];
  int swizzle = 0;  // 0, 32, 64 or 128 bytes
};

// A row-major matrix for each member of a batch. Distances are in elements.
struct Matrix {
  template <typename T>
  Matrix(Buffer<T> data, int64_t row_distance, int64_t batch_distance = 0)
      : element(detail::kElement<T>),
        read_only(detail::kIsConst<T>),
        id(data.id),
        offset(data.offset),
        row_stride(row_distance),
        batch_stride(batch_distance) {}

  Matrix transposed() const {
    Matrix result = *this;
    result.is_transposed = !is_transposed;
    return result;
  }

  Element element;
  bool read_only;
  int id;
  int64_t offset, row_stride, batch_stride;
  bool is_transposed = false;
};

// f32, tf32 or f64. f32 also serves FP16 and BF16 operands. tf32 lets FP32 operands use tensor cores.
using plan_format::Compute;

// c = alpha * a * b + beta * c, where a is m by k and b is k by n after any transposition.
struct Gemm {
  int m, n, k;
  int batch = 1;
  Matrix a, b, c;
  double alpha = 1, beta = 0;
  Compute compute = Compute::f32;
};

struct Device {
  int capability;  // 90 for compute capability 9.0
  int multiprocessors;
  int shared_bytes;  // the most that one block can have
  int64_t l2_bytes;
};

}  // namespace hone
