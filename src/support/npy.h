#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

// An array in NumPy's .npy format, always little-endian and in C order.
struct NpyArray {
  std::string dtype;  // kind and size, such as "f4"
  std::vector<int64_t> dims;
  std::string data;
};

// Also reads big-endian and Fortran-ordered files. Throws UsageError, which names the file as `name`.
NpyArray parse_npy(std::string_view bytes, const std::string& name);

std::string format_npy(const NpyArray& array);

// Whether format_npy() wrote this header. It ends a shape with ", )", which NumPy does not.
bool has_own_npy_header(std::string_view bytes);

}  // namespace hone
