// The element types that plans and kernel signatures tell apart.
#pragma once

#include <hone/plan_format.cuh>

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;

namespace hone {

using plan_format::Element;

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

constexpr int parameter_code(plan_format::ParameterKind kind, Element element) {
  return static_cast<int>(kind) * plan_format::kParameterKindUnit + static_cast<int>(element);
}

template <typename T>
constexpr int kParameter = parameter_code(plan_format::ParameterKind::scalar, scalar_element<T>());
template <typename T>
constexpr int kParameter<T*> = parameter_code(
    kIsConst<T> ? plan_format::ParameterKind::const_pointer : plan_format::ParameterKind::pointer, kElement<T>);
template <>
constexpr int kParameter<TensorMap> = parameter_code(plan_format::ParameterKind::tensor_map, Element::other);

// hone reads this from a compiled kernel, to check and convert the arguments of each launch.
struct Signature {
  int count;
  int parameters[plan_format::kMostArguments];
};

template <typename Function>
constexpr Signature kSignature{};
template <typename... Parameters>
constexpr Signature kSignature<void (*)(Parameters...)>{sizeof...(Parameters), {kParameter<Parameters>...}};

}  // namespace detail
}  // namespace hone
