// The host twin of <mma.h>. CUDA does not say which lane holds which element. Here a matrix is cut into squares of
// 8 x 8, taken column by column, and each lane has two neighbours in each. That is where GPUs keep 16 x 16 sums.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <hone/emulator/cut_sum.h>

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

inline float __float_to_tf32(float x) { return __uint_as_float((__float_as_uint(x) + 0x1000) & 0xffffe000); }

template <typename T>
struct Stored : hone::emulator::Identity<T> {};
template <>
struct Stored<precision::tf32> : hone::emulator::Identity<float> {};

template <typename Use, int kM, int kN, int kK, typename T, typename Layout = void>
struct fragment {
  using element_type = T;
  using storage_element_type = typename Stored<T>::Type;
  static constexpr int kRows = __is_same(Use, matrix_b) ? kK : kM, kColumns = __is_same(Use, matrix_a) ? kK : kN;
  static constexpr int num_elements = kRows * kColumns / 32, num_storage_elements = num_elements;
  static constexpr layout_t kLayout = __is_same(Layout, col_major) ? mem_col_major : mem_row_major;

  storage_element_type x[num_elements];

  // The row and column of a lane's x[i].
  static int2 place(int lane, int i) {
    if (num_elements == 1) return {lane / kColumns, lane % kColumns};
    return {i / 2 % (kRows / 8) * 8 + lane / 4, i / 2 / (kRows / 8) * 8 + lane % 4 * 2 + i % 2};
  }

  // Calls visit(i, offset) for each of this lane's elements of a matrix in memory.
  static void in_memory(const void* start, unsigned stride, layout_t layout, auto visit) {
    assert(reinterpret_cast<uintptr_t>(start) % 16 == 0 && stride * sizeof(storage_element_type) % 16 == 0);
    __syncwarp();
    for (int i = 0; i < num_elements; ++i) {
      const auto [row, column] = place(hone_runtime.lane, i);
      visit(i, layout == mem_row_major ? size_t{stride} * row + column : size_t{stride} * column + row);
    }
    __syncwarp();
  }

  template <typename Wide>
  void gather(Wide (&whole)[kRows][kColumns]) const {
    const fragment* lanes = hone::emulator::exchange(~0u, *this);
    for (int lane = 0; lane < 32; ++lane) {
      for (int i = 0; i < num_elements; ++i) {
        const auto [row, column] = place(lane, i);
        Wide& value = whole[row][column] = static_cast<Wide>(lanes[lane].x[i]);
        if constexpr (__is_same(T, precision::tf32)) value = __uint_as_float(__float_as_uint(value) & 0xffffe000);
      }
    }
  }
};

template <typename Fragment>
void fill_fragment(Fragment& fragment, typename Fragment::storage_element_type value) {
  for (auto& element : fragment.x) element = value;
}

template <typename Fragment, typename T>
void load_matrix_sync(Fragment& fragment, const T* from, unsigned stride, layout_t layout = Fragment::kLayout) {
  Fragment::in_memory(from, stride, layout, [&](int i, size_t offset) { fragment.x[i] = from[offset]; });
}

template <typename Fragment, typename T>
void store_matrix_sync(T* to, const Fragment& fragment, unsigned stride, layout_t layout) {
  Fragment::in_memory(to, stride, layout, [&](int i, size_t offset) { to[offset] = fragment.x[i]; });
}

template <typename D, typename A, typename B, typename C>
void mma_sync(D& d, const A& a, const B& b, const C& c, bool saturate = false) {
  using namespace hone::emulator;
  if (saturate) runtime.unsupported("an mma_sync that saturates");
  constexpr bool kIsExact = OneOf<typename D::element_type, int, double>;
  constexpr int kDepth = A::kColumns;
  if constexpr (kIsExact) {
    typename D::element_type left[A::kRows][kDepth], right[kDepth][B::kColumns];
    a.gather(left), b.gather(right);
    for (int i = 0; i < D::num_elements; ++i) {
      const auto [row, column] = D::place(runtime.lane, i);
      d.x[i] = c.x[i];
      for (int k = 0; k < kDepth; ++k) d.x[i] += left[row][k] * right[k][column];
    }
  } else {
    float left[A::kRows][kDepth], right[kDepth][B::kColumns];
    a.gather(left), b.gather(right);
    for (int i = 0; i < D::num_elements; ++i) {
      const auto [row, column] = D::place(runtime.lane, i);
      Four x[kDepth / 4], y[kDepth / 4];
      for (int k = 0; k < kDepth; ++k) x[k / 4][k % 4] = left[row][k], y[k / 4][k % 4] = right[k][column];
      d.x[i] = cut_sum(OneOf<typename A::element_type, __half> ? kFp16Format : kWideFormat, c.x[i], x, y);
    }
  }
}

}  // namespace nvcuda::wmma
