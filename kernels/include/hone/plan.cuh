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
  void decline() { status_ = Status::declined; }

  // Memory for one call. It starts with arbitrary content, aligned to 256 bytes.
  template <typename T>
  Buffer<T> scratch(int64_t elements) {
    put(word(Record::scratch), word(elements * static_cast<int64_t>(sizeof(T))));
    return {buffers_++, 0};
  }

  // Arguments are buffers, scalars, numbers, enumerators and Tiled views. Numbers convert to the kernel's parameter
  // types.
  template <typename... Arguments>
  void launch(const Kernel& kernel, const LaunchShape& shape, const Arguments&... arguments) {
    put_launch(kernel, shape, sizeof...(Arguments));
    (put_argument(arguments), ...);
  }

  // A strided batched matrix product through cuBLAS.
  __noinline__ void gemm(const Gemm& step) {
    put(word(Record::gemm), plan_format::GemmHead{.m = step.m,
                                                  .n = step.n,
                                                  .k = step.k,
                                                  .batch = step.batch,
                                                  .compute = word(step.compute),
                                                  .alpha = __double_as_longlong(step.alpha),
                                                  .beta = __double_as_longlong(step.beta)});
    put_matrix(step.a);
    put_matrix(step.b);
    put_matrix(step.c);
  }

  // The rest is hone's side, which writes the words that plan_format.cuh describes.
  Plan(int64_t* words, const plan_format::Request& request, int tensors)
      : device{static_cast<int>(request.capability), static_cast<int>(request.multiprocessors),
               static_cast<int>(request.shared_bytes), request.l2_bytes},
        words_(words),
        capacity_(request.most_words),
        buffers_(tensors) {}
  Plan(const Plan&) = delete;
  ~Plan() { *reinterpret_cast<plan_format::Header*>(words_) = {.words = size_, .status = word(status_)}; }

 private:
  using Word = plan_format::Word;
  using Status = plan_format::Status;
  using Record = plan_format::Record;
  using ArgumentKind = plan_format::ArgumentKind;

  template <typename T>
  static Word word(T value) {
    return static_cast<Word>(value);
  }

  template <typename T>
  static plan_format::Place place(Buffer<T> buffer) {
    return {.element = word(detail::kElement<T>),
            .read_only = detail::kIsConst<T>,
            .buffer = buffer.id,
            .offset = buffer.offset};
  }

  // Each part is a word or a group of words.
  template <typename... Parts>
  void put(const Parts&... parts) {
    (put_words(reinterpret_cast<const Word*>(&parts), sizeof(Parts) / sizeof(Word)), ...);
  }

  void put_words(const Word* words, int count) {
    if (size_ + count > capacity_) {
      status_ = Status::overflowed;
    } else {
      for (int i = 0; i < count; ++i) words_[size_ + i] = words[i];
      size_ += count;
    }
  }

  __noinline__ void put_launch(const Kernel& kernel, const LaunchShape& shape, int arguments) {
    int length = 0;
    while (kernel.name[length] != 0) ++length;
    put(word(Record::launch), plan_format::LaunchHead{.name_bytes = length,
                                                      .template_arguments = kernel.count,
                                                      .arguments = arguments,
                                                      .grid_x = shape.grid.x,
                                                      .grid_y = shape.grid.y,
                                                      .grid_z = shape.grid.z,
                                                      .block_x = shape.block.x,
                                                      .block_y = shape.block.y,
                                                      .block_z = shape.block.z,
                                                      .cluster_x = shape.cluster.x,
                                                      .cluster_y = shape.cluster.y,
                                                      .cluster_z = shape.cluster.z,
                                                      .shared_bytes = shape.shared.count,
                                                      .dependent = shape.dependent,
                                                      .cooperative = shape.cooperative});
    uint64_t packed = 0;
    for (int i = 0; i < length; ++i) {
      packed |= static_cast<uint64_t>(static_cast<uint8_t>(kernel.name[i])) << (i % 8 * 8);
      if (i % 8 == 7 || i == length - 1) put(word(packed)), packed = 0;
    }
    for (int i = 0; i < kernel.count; ++i) put(word(kernel.values[i]));
  }

  void put_matrix(const Matrix& m) {
    put(plan_format::Place{.element = word(m.element), .read_only = m.read_only, .buffer = m.id, .offset = m.offset},
        plan_format::Strides{.row = m.row_stride, .batch = m.batch_stride, .transposed = m.is_transposed});
  }

  template <typename T>
  __noinline__ void put_argument(Buffer<T> buffer) {
    put(word(ArgumentKind::buffer), place(buffer));
  }

  template <typename T>
  __noinline__ void put_argument(ScalarInput<T> scalar) {
    put(word(ArgumentKind::scalar), place(Buffer<const T>{scalar.id}));
  }

  template <typename T, int kRank>
  __noinline__ void put_argument(const Tiled<T, kRank>& view) {
    put(word(ArgumentKind::tensor_map), place(view.data), plan_format::MapHead{.axes = kRank, .swizzle = view.swizzle});
    for (int i = 0; i < kRank; ++i) {
      put(plan_format::Axis{.size = view.sizes[i], .stride = word(view.strides[i] * sizeof(T)), .box = view.box[i]});
    }
  }

  template <typename T>
  __noinline__ void put_argument(T number) {
    constexpr Element kind = detail::scalar_element<T>();
    static_assert(kind != Element::other,
                  "a launch takes buffers, numbers and Tiled views, but no structs or pointers");
    if constexpr (kind == Element::f32 || kind == Element::f64) {
      put(word(ArgumentKind::real), word(__double_as_longlong(number)));
    } else {
      put(word(ArgumentKind::integer), word(number));
    }
  }

  int64_t* words_;
  int64_t capacity_;
  int64_t size_ = sizeof(plan_format::Header) / sizeof(Word);
  Status status_ = Status::accepted;
  int buffers_;
};

namespace detail {

inline plan_format::Role role_of(const int64_t* request) {
  return static_cast<plan_format::Role>(reinterpret_cast<const plan_format::Request*>(request)->role);
}

template <typename Io>
void run_plan(void (&function)(Plan&, const Io&), int64_t* words, const int64_t* request) {
  const auto* head = reinterpret_cast<const plan_format::Request*>(request);
  Plan plan(words, *head, Io::kBuffers);
  function(plan, Io::read(reinterpret_cast<const int64_t*>(head + 1)));
}

}  // namespace detail
}  // namespace hone
