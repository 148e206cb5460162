// Host twins of CUDA's intrinsics on bits, bytes and integers.
#pragma once

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __double2hiint(double x) { return static_cast<int>(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return static_cast<int>(__double_as_longlong(x)); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(static_cast<long long>(high) << 32 | static_cast<unsigned>(low));
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long result = 0;
  for (int i = 0; i < 64; ++i) result = result << 1 | (x >> i & 1);
  return result;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

// The place of the set bit that is the `offset`th from `base`, upwards or downwards.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return (mask >> base & 1) != 0 ? base : ~0u;
  for (int left = abs(offset); base < 32; base += offset > 0 ? 1 : -1) {
    if ((mask >> base & 1) != 0 && --left == 0) return base;
  }
  return ~0u;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) << min(shift, 32u) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) >> min(shift, 32u);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = static_cast<uint64_t>(high) << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline int __mulhi(int a, int b) { return int64_t{a} * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return static_cast<__int128>(a) * b >> 64; }
inline uint64_t __umul64hi(uint64_t a, uint64_t b) { return static_cast<unsigned __int128>(a) * b >> 64; }
inline int __mul24(int a, int b) { return int64_t{a << 8 >> 8} * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + abs(int64_t{a} - b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + abs(int64_t{a} - b); }
inline int __hadd(int a, int b) { return (int64_t{a} + b) >> 1; }
inline int __rhadd(int a, int b) { return (int64_t{a} + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return (uint64_t{a} + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return (uint64_t{a} + b + 1) >> 1; }

inline int __dp4a(int a, int b, int sum) {
  for (int i = 0; i < 32; i += 8) sum += static_cast<int8_t>(a >> i) * static_cast<int8_t>(b >> i);
  return sum;
}
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (int i = 0; i < 32; i += 8) sum += (a >> i & 255) * (b >> i & 255);
  return sum;
}
inline int __dp4a(char4 a, char4 b, int sum) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
inline unsigned __dp4a(uchar4 a, uchar4 b, unsigned sum) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

// The same operation on each Part of two words. `kLeast` and `kMost` are the limits of a Part.
#define HONE_BY_PARTS(name, Part, part)                                             \
  inline unsigned name(unsigned x, unsigned y) {                                    \
    constexpr int kBits = 8 * sizeof(Part), kOnes = (1 << kBits) - 1;               \
    constexpr int kMost = Part(-1) < 0 ? kOnes / 2 : kOnes, kLeast = kMost - kOnes; \
    unsigned result = 0;                                                            \
    for (int i = 0; i < 32; i += kBits) {                                           \
      const int a = static_cast<Part>(x >> i), b = static_cast<Part>(y >> i);       \
      result |= static_cast<unsigned>((part) & kOnes) << i;                         \
    }                                                                               \
    return result;                                                                  \
  }
#define HONE_UNSIGNED(name, part) HONE_BY_PARTS(name##2, uint16_t, part) HONE_BY_PARTS(name##4, uint8_t, part)
#define HONE_SIGNED(name, part) HONE_BY_PARTS(name##2, int16_t, part) HONE_BY_PARTS(name##4, int8_t, part)
HONE_UNSIGNED(__vadd, a + b)
HONE_UNSIGNED(__vsub, a - b)
HONE_UNSIGNED(__vaddus, min(a + b, kMost))
HONE_UNSIGNED(__vsubus, max(a - b, kLeast))
HONE_UNSIGNED(__vmaxu, max(a, b))
HONE_UNSIGNED(__vminu, min(a, b))
HONE_UNSIGNED(__vabsdiffu, abs(a - b))
HONE_UNSIGNED(__vcmpeq, -(a == b))
HONE_UNSIGNED(__vcmpne, -(a != b))
HONE_UNSIGNED(__vcmpgtu, -(a > b))
HONE_UNSIGNED(__vcmpltu, -(a < b))
HONE_SIGNED(__vaddss, min(max(a + b, kLeast), kMost))
HONE_SIGNED(__vsubss, min(max(a - b, kLeast), kMost))
HONE_SIGNED(__vmaxs, max(a, b))
HONE_SIGNED(__vmins, min(a, b))
HONE_SIGNED(__vcmpgts, -(a > b))
HONE_SIGNED(__vcmplts, -(a < b))
#undef HONE_SIGNED
#undef HONE_UNSIGNED
#undef HONE_BY_PARTS
