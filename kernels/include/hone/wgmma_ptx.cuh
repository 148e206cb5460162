// One wgmma instruction, for each width and type. wgmma.cuh is what kernels use.
#pragma once

#include <hone/types.cuh>
#ifdef HONE_EMULATOR
#include <hone/emulator/wgmma.h>
#endif

namespace hone::detail {

// clang-format off
#define HONE_TEN(t) ",%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9"
#define HONE_TO_29 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9" HONE_TEN(1) HONE_TEN(2)
#define HONE_TO_59 HONE_TO_29 HONE_TEN(3) HONE_TEN(4) HONE_TEN(5)
#define HONE_TO_79 HONE_TO_59 HONE_TEN(6) HONE_TEN(7)
#define HONE_NAMES_64 HONE_TO_29 ",%30,%31"
#define HONE_NAMES_128 HONE_TO_59 ",%60,%61,%62,%63"
#define HONE_NAMES_176 HONE_TO_79 ",%80,%81,%82,%83,%84,%85,%86,%87"
#define HONE_NAMES_256 HONE_TO_79 HONE_TEN(8) HONE_TEN(9) HONE_TEN(10) HONE_TEN(11) ",%120,%121,%122,%123,%124,%125,%126,%127"

#define HONE_EIGHT(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])
#define HONE_32(i) HONE_EIGHT(i), HONE_EIGHT(i + 8), HONE_EIGHT(i + 16), HONE_EIGHT(i + 24)
#define HONE_SUMS_64 HONE_32(0)
#define HONE_SUMS_128 HONE_32(0), HONE_32(32)
#define HONE_SUMS_176 HONE_SUMS_128, HONE_EIGHT(64), HONE_EIGHT(72), HONE_EIGHT(80)
#define HONE_SUMS_256 HONE_SUMS_128, HONE_32(64), HONE_32(96)

#define HONE_ISSUE(n, types, B, ADD, a_text, tail, ...)                                                  \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %" #ADD ", 0; wgmma.mma_async.sync.aligned.m64n" #n types \
               " {" HONE_NAMES_##n "}, " a_text ", %" #B ", p, 1, 1" tail "; }"                          \
               : HONE_SUMS_##n : "l"(b), "r"(int{accumulate}), "n"(int{kByRows}), __VA_ARGS__)

#define HONE_TYPED(n, types, B, ADD, A0, A1, A2, A3, shared_tail, register_tail)                         \
  if constexpr (kElement<A> == Element::u64) {                                                           \
    HONE_ISSUE(n, types, B, ADD, "%" #A0, shared_tail, "l"(a));                                          \
  } else {                                                                                               \
    HONE_ISSUE(n, types, B, ADD, "{%" #A0 ",%" #A1 ",%" #A2 ",%" #A3 "}", register_tail,                 \
               "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));                                              \
  }

// After the width come the numbers of the operands that follow the sums.
#define HONE_WIDTH(n, B, ADD, ROWS, A0, A1, A2, A3)                                                      \
  if constexpr (2 * kCount == n && kElement<T> == Element::f8) {                                         \
    HONE_TYPED(n, "k32.f32.e4m3.e4m3", B, ADD, A0, A1, A2, A3, "", "")                                   \
  } else if constexpr (2 * kCount == n && kElement<T> == Element::bf16) {                                \
    HONE_TYPED(n, "k16.f32.bf16.bf16", B, ADD, A0, A1, A2, A3, ", 0, %" #ROWS, ", %" #ROWS)              \
  } else if constexpr (2 * kCount == n) {                                                                \
    HONE_TYPED(n, "k16.f32.f16.f16", B, ADD, A0, A1, A2, A3, ", 0, %" #ROWS, ", %" #ROWS)                \
  }
// clang-format on

// d (+)= a * b over 32 bytes of depth. `a` is a descriptor or four registers. With kByRows, b's rows run along d's.
template <typename T, bool kByRows, int kCount, typename A>
__forceinline__ void wgmma(float (&d)[kCount], const A& a, uint64_t b, bool accumulate) {
  static_assert(kCount == 32 || kCount == 64 || kCount == 88 || kCount == 128,
                "a product has 64, 128, 176 or 256 columns");
  static_assert(!kByRows || sizeof(T) == 2, "an FP8 operand has its depth innermost");
#ifdef HONE_EMULATOR
  if constexpr (kElement<A> == Element::u64) {
    emulator::start_product({kElement<T>, 2 * kCount, accumulate, kByRows, d, nullptr, a, b});
  } else {
    emulator::start_product({kElement<T>, 2 * kCount, accumulate, kByRows, d, a, 0, b});
  }
#else
  HONE_WIDTH(64, 32, 33, 34, 35, 36, 37, 38)
  HONE_WIDTH(128, 64, 65, 66, 67, 68, 69, 70)
  HONE_WIDTH(176, 88, 89, 90, 91, 92, 93, 94)
  HONE_WIDTH(256, 128, 129, 130, 131, 132, 133, 134)
#endif
}

}  // namespace hone::detail
