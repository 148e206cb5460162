// The element types that plans and kernel signatures tell apart.
#pragma once

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;

namespace hone {

enum class Element { other, f32, f64, f16, bf16, f8, i8, u8, i16, u16, i32, u32, i64, u64, boolean };

// A kernel takes a tensor map as `const __grid_constant__ TensorMap map`.
struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

namespace detail {

template <typename T>
constexpr Element kElement = Element::other;
template <typename T>
constexpr Element kElement<const T> = kElement<T>;

#define HONE_ELEMENT(type, code) \
  template <>                    \
  constexpr Element kElement<type> = Element::code
HONE_ELEMENT(float, f32);
HONE_ELEMENT(double, f64);
HONE_ELEMENT(__half, f16);
HONE_ELEMENT(__nv_bfloat16, bf16);
HONE_ELEMENT(__nv_fp8_e4m3, f8);
HONE_ELEMENT(signed char, i8);
HONE_ELEMENT(unsigned char, u8);
HONE_ELEMENT(short, i16);
HONE_ELEMENT(unsigned short, u16);
HONE_ELEMENT(int, i32);
HONE_ELEMENT(unsigned, u32);
HONE_ELEMENT(long, i64);
HONE_ELEMENT(unsigned long, u64);
HONE_ELEMENT(long long, i64);
HONE_ELEMENT(unsigned long long, u64);
HONE_ELEMENT(bool, boolean);
#undef HONE_ELEMENT

template <typename T>
constexpr bool kIsConst = false;
template <typename T>
constexpr bool kIsConst<const T> = true;

template <typename T>
constexpr Element scalar_element() {
  if constexpr (__is_enum(T)) {
    return kElement<__underlying_type(T)>;
  } else {
    return kElement<T>;
  }
}

// A parameter's code: its kind (scalar, pointer, pointer to const, tensor map) times 256, plus its element.
template <typename T>
constexpr int kParameter = static_cast<int>(scalar_element<T>());
template <typename T>
constexpr int kParameter<T*> = (kIsConst<T> ? 512 : 256) + static_cast<int>(kElement<T>);
template <>
constexpr int kParameter<TensorMap> = 768;

// hone reads this from a compiled kernel, to check and convert the arguments of each launch.
struct Signature {
  int count;
  int parameters[64];
};

template <typename Function>
constexpr Signature kSignature{};
template <typename... Parameters>
constexpr Signature kSignature<void (*)(Parameters...)>{sizeof...(Parameters), {kParameter<Parameters>...}};

}  // namespace detail
}  // namespace hone
