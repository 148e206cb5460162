// The launch sequence of a candidate. HONE_PLAN runs once for a shape, as one thread, and lists the steps that hone
// then takes for every call. It sees the shape and the device, never the data.
#pragma once

#include <hone/io.cuh>
#include <hone/steps.cuh>

#define HONE_PLAN inline __device__ void hone_plan

namespace hone {

class Plan {
 public:
  Device device;

  // Leaves this shape to another kernel.
  void decline() { words_[1] = kDeclined; }

  // Memory for one call. It starts with arbitrary content, aligned to 256 bytes.
  template <typename T>
  Buffer<T> scratch(int64_t elements) {
    put(kScratch, elements * static_cast<int64_t>(sizeof(T)));
    return {buffers_++, 0};
  }

  // Arguments are buffers, numbers, enumerators and Tiled views. Numbers convert to the kernel's parameter types.
  template <typename... Arguments>
  void launch(const Kernel& kernel, const LaunchShape& shape, const Arguments&... arguments) {
    put_launch(kernel, shape, sizeof...(Arguments));
    (put_argument(arguments), ...);
  }

  // A strided batched matrix product through cuBLAS.
  __noinline__ void gemm(const Gemm& step) {
    put(kGemm, step.m, step.n, step.k, step.batch, step.compute);
    put(__double_as_longlong(step.alpha), __double_as_longlong(step.beta));
    put_matrix(step.a);
    put_matrix(step.b);
    put_matrix(step.c);
  }

  // The rest is hone's side: words[0] counts the words, words[1] is the status, and records follow.
  Plan(int64_t* words, const int64_t* request, int tensors)
      : device{static_cast<int>(request[2]), static_cast<int>(request[3]), static_cast<int>(request[4]), request[5]},
        words_(words),
        capacity_(request[1]),
        buffers_(tensors) {
    words_[1] = kAccepted;
  }
  Plan(const Plan&) = delete;
  ~Plan() { words_[0] = size_; }

 private:
  enum Status { kAccepted, kDeclined, kOverflowed };
  enum Record { kScratch, kLaunch, kGemm };
  enum ArgumentKind { kBuffer, kInteger, kReal, kTensorMap };

  template <typename... Values>
  void put(Values... values) {
    if (size_ + static_cast<int64_t>(sizeof...(Values)) > capacity_) {
      words_[1] = kOverflowed;
    } else {
      ((words_[size_++] = static_cast<int64_t>(values)), ...);
    }
  }

  __noinline__ void put_launch(const Kernel& kernel, const LaunchShape& shape, int arguments) {
    int length = 0;
    while (kernel.name[length] != 0) ++length;
    put(kLaunch, length);
    uint64_t packed = 0;
    for (int i = 0; i < length; ++i) {
      packed |= static_cast<uint64_t>(static_cast<uint8_t>(kernel.name[i])) << (i % 8 * 8);
      if (i % 8 == 7 || i == length - 1) put(packed), packed = 0;
    }
    put(kernel.count);
    for (int i = 0; i < kernel.count; ++i) put(kernel.values[i]);
    put(shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x, shape.block.y, shape.block.z);
    put(shape.cluster.x, shape.cluster.y, shape.cluster.z, shape.shared.count, shape.dependent, arguments);
  }

  void put_matrix(const Matrix& m) {
    put(m.element, m.read_only, m.id, m.offset, m.row_stride, m.batch_stride, m.is_transposed);
  }

  template <typename T>
  __noinline__ void put_argument(Buffer<T> buffer) {
    put(kBuffer, detail::kElement<T>, detail::kIsConst<T>, buffer.id, buffer.offset);
  }

  template <typename T, int kRank>
  __noinline__ void put_argument(const Tiled<T, kRank>& view) {
    put(kTensorMap, detail::kElement<T>, detail::kIsConst<T>, view.data.id, view.data.offset, kRank);
    for (int i = 0; i < kRank; ++i) put(view.sizes[i]);
    for (int i = 1; i < kRank; ++i) put(view.strides[i] * sizeof(T));
    for (int i = 0; i < kRank; ++i) put(view.box[i]);
    put(view.swizzle);
  }

  template <typename T>
  __noinline__ void put_argument(T number) {
    constexpr Element kind = detail::scalar_element<T>();
    static_assert(kind != Element::other,
                  "a launch takes buffers, numbers and Tiled views, but no structs or pointers");
    if constexpr (kind == Element::f32 || kind == Element::f64) {
      put(kReal, __double_as_longlong(number));
    } else {
      put(kInteger, number);
    }
  }

  int64_t* words_;
  int64_t capacity_;
  int64_t size_ = 2;
  int buffers_;
};

namespace detail {

template <typename Io>
void run_plan(void (&function)(Plan&, const Io&), int64_t* words, const int64_t* request) {
  Plan plan(words, request, Io::kBuffers);
  function(plan, Io::read(request + 6));
}

}  // namespace detail
}  // namespace hone
