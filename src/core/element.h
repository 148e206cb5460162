#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "../../kernels/include/hone/plan_format.cuh"

namespace hone {

using plan_format::Element;

struct ElementTraits {
  std::string_view name;
  size_t bytes;
  std::string_view cuda;
  std::string_view numpy;  // empty where NumPy has no such type
  std::string_view torch;
};

// In the order of Element.
constexpr std::array<ElementTraits, static_cast<size_t>(Element::boolean) + 1> kElements{{
    {"other", 1, "void", "", ""},
    {"f32", 4, "float", "f4", "float32"},
    {"f64", 8, "double", "f8", "float64"},
    {"f16", 2, "__half", "f2", "float16"},
    {"bf16", 2, "__nv_bfloat16", "", "bfloat16"},
    {"f8", 1, "__nv_fp8_e4m3", "", "float8_e4m3fn"},
    {"i8", 1, "int8_t", "i1", "int8"},
    {"u8", 1, "uint8_t", "u1", "uint8"},
    {"i16", 2, "int16_t", "i2", "int16"},
    {"u16", 2, "uint16_t", "u2", "uint16"},
    {"i32", 4, "int", "i4", "int32"},
    {"u32", 4, "unsigned", "u4", "uint32"},
    {"i64", 8, "int64_t", "i8", "int64"},
    {"u64", 8, "uint64_t", "u8", "uint64"},
    {"bool", 1, "bool", "b1", "bool"},
}};

constexpr const ElementTraits& traits(Element element) { return kElements.at(static_cast<size_t>(element)); }
constexpr bool is_real(Element element) { return element >= Element::f32 && element <= Element::f8; }

}  // namespace hone
