// Asynchronous tensor-core products of a warpgroup: four warps, the first at a multiple of four. Only capability 90 has
// them, so a plan declines any other, and its kernel is a template.
//
// The sums of a product with 64 rows and N columns are float d[N / 2], and d[i] is at sum_row(i), sum_column(i).
#pragma once

#include <hone/narrow.cuh>
#include <hone/tma.cuh>
#include <hone/wgmma_ptx.cuh>

namespace hone {

// The shuffle lets the compiler see that it is the same in all lanes.
__forceinline__ int warpgroup() { return __shfl_sync(kFullWarp, static_cast<int>(threadIdx.x) / 128, 0); }

__forceinline__ int sum_row(int i) { return threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4 + i % 4 / 2 * 8; }
__forceinline__ int sum_column(int i) { return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2; }

// All threads of a warpgroup call one of these, at the start of its branch of one if-else. The kernel needs
// __launch_bounds__(threads, 1), and the block's total must not grow: 24 + 240 + 240 or 40 + 232 + 232 for three
// groups.
template <int kRegisters>
__forceinline__ void shrink_registers() {
#ifndef HONE_EMULATOR
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kRegisters));
#endif
}

template <int kRegisters>
__forceinline__ void grow_registers() {
#ifndef HONE_EMULATOR
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kRegisters));
#endif
}

// A left operand of 64 rows in registers.
template <typename T, int kDepth>
struct Fragments {
  uint32_t steps[kDepth * sizeof(T) / 32][4];
};

// Rounding sums to FP8 permutes each 16 columns, unless lanes trade values. So the right operand is permuted alike: it
// holds at depth i what belongs at this one.
constexpr int fp8_depth(int i) { return i / 16 * 16 + i % 4 / 2 * 8 + i % 16 / 4 * 2 + i % 2; }

template <typename T, int kCount>
__forceinline__ Fragments<T, 2 * kCount> as_operand(const float (&d)[kCount]) {
  Fragments<T, 2 * kCount> a;
#pragma unroll
  for (int i = 0; i < kCount * sizeof(T) / 4; ++i) {
    const int j = sizeof(T) == 2 ? 2 * i : i / 2 * 8 + i % 2 * 2;
    a.steps[i / 4][i % 4] = pack<T>(d[j], d[j + 1]);
    if constexpr (sizeof(T) == 1) a.steps[i / 4][i % 4] |= pack<T>(d[j + 4], d[j + 5]) << 16;
  }
  return a;
}

namespace detail {

// Keeps the compiler from moving a use of these registers across this point.
template <typename T, int kCount>
__forceinline__ void pin(T (&values)[kCount]) {
#ifndef HONE_EMULATOR
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if constexpr (kElement<T> == Element::f32) {
      asm volatile("" : "+f"(values[i])::"memory");
    } else {
      asm volatile("" : "+r"(values[i])::"memory");
    }
  }
#endif
}

// The compiler splits some of these stores into four, if it is let.
__forceinline__ void store_whole(void* to, const Vector<uint32_t, 4>& words) {
#ifdef HONE_EMULATOR
  store(static_cast<uint32_t*>(to), words);
#else
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words[0]), "r"(words[1]), "r"(words[2]),
               "r"(words[3])
               : "memory");
#endif
}

// The descriptor of a step of 32 bytes of depth. That runs along the tile's rows, or with kByRows down its columns.
template <bool kByRows, typename T, int kRows, int kColumns>
__forceinline__ uint64_t describe(const Tile<T, kRows, kColumns>& tile, int step) {
  constexpr uint64_t kSlabBytes = kRows * 128, kEightRows = 1024, kSwizzle128 = 1;
  constexpr uint64_t kLayout = kSwizzle128 << 62 | kEightRows >> 4 << 32 | (kByRows ? kSlabBytes >> 4 : 1) << 16;
  const uint32_t offset = kByRows ? step * 16 * 128 : step / 4 * kSlabBytes + step % 4 * 32;
  return kLayout + (shared_address(&tile) >> 4 & 0x3fff) + (offset >> 4);
}

template <typename T, int kDepth>
__forceinline__ uint64_t left(const Tile<T, 64, kDepth>& a, int step) {
  return describe<false>(a, step);
}

template <typename T, int kDepth>
__forceinline__ const auto& left(const Fragments<T, kDepth>& a, int step) {
  return a.steps[step];
}

template <typename T, int kDepth>
constexpr int depth_bytes(const Tile<T, 64, kDepth>*) {
  return kDepth * sizeof(T);
}

template <typename T, int kDepth>
constexpr int depth_bytes(const Fragments<T, kDepth>*) {
  return kDepth * sizeof(T);
}

template <bool kByRows, int kCount, typename A, typename T, int kRows, int kColumns>
__forceinline__ void start_product(float (&d)[kCount], A& a, const Tile<T, kRows, kColumns>& b, bool accumulate) {
  constexpr int kBytes = (kByRows ? kRows : kColumns) * sizeof(T);
  static_assert(depth_bytes(static_cast<A*>(nullptr)) == kBytes, "the operands differ in depth");
  static_assert((kByRows ? kColumns : kRows) == 2 * kCount, "the sums and the right operand differ in width");
  if constexpr (requires { a.steps; }) {
#pragma unroll
    for (int step = 0; step < kBytes / 32; ++step) pin(a.steps[step]);
  }
  pin(d);
#ifndef HONE_EMULATOR
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#endif
#pragma unroll
  for (int step = 0; step < kBytes / 32; ++step) {
    wgmma<T, kByRows>(d, left(a, step), describe<kByRows>(b, step), accumulate || step > 0);
  }
#ifdef HONE_EMULATOR
  ++emulator::product_queue().open_group;
#else
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#endif
}

}  // namespace detail

// Starts d = a * b, or adds that. `a` is a Tile of 64 rows, or Fragments. Nothing may touch d, a or b until the wait.
template <int kCount, typename A, typename B>
__forceinline__ void start_product(float (&d)[kCount], A& a, const B& b, bool accumulate) {
  detail::start_product<true>(d, a, b, accumulate);
}

// The same for a times the transpose of b, which is the only form that FP8 has.
template <int kCount, typename A, typename B>
__forceinline__ void start_product_transposed(float (&d)[kCount], A& a, const B& b, bool accumulate) {
  detail::start_product<false>(d, a, b, accumulate);
}

// Waits until at most the latest kPending products are unfinished. `d` are the sums that the caller reads next.
template <int kPending, int kCount>
__forceinline__ void wait_for_products(float (&d)[kCount]) {
#ifdef HONE_EMULATOR
  emulator::wait_for_products(kPending);
#else
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
#endif
  detail::pin(d);
}

// Rounds the sums to a 16-bit type and writes those within `rows` and `columns`, which is a multiple of 8. The four
// lanes that share a row first trade values, so that each writes 16 bytes at once.
template <typename T, int kCount>
__forceinline__ void store_sums(T* to, int64_t row_stride, const float (&d)[kCount], int rows, int columns) {
  static_assert(sizeof(T) == 2 && kCount % 16 == 0);
#pragma unroll
  for (int part = 0; part < kCount / 8; ++part) {
    const int first = part / 2 * 16 + part % 2 * 2;
    Vector<uint32_t, 4> words;
#pragma unroll
    for (int i = 0; i < 4; ++i) words[i] = pack<T>(d[first + 4 * i], d[first + 4 * i + 1]);
#pragma unroll
    for (int trade = 0; trade < 4; ++trade) {
      const int bit = 1 + trade / 2, low = trade % 2 * (3 - bit), high = low + bit;
      const bool upper = (threadIdx.x & bit) != 0;
      const uint32_t word = __shfl_xor_sync(kFullWarp, upper ? words[low] : words[high], bit);
      words[low] = upper ? word : words[low];
      words[high] = upper ? words[high] : word;
    }
    const int row = sum_row(first), column = part / 2 * 32 + threadIdx.x % 4 * 8;
    if (row < rows && column < columns) detail::store_whole(to + row * row_stride + column, words);
  }
}

}  // namespace hone
