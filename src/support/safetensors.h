#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

// A tensor in the safetensors format: little-endian, in C order.
struct Safetensor {
  std::string dtype;  // such as "BF16"
  std::vector<int64_t> dims;
  std::string data;
};

// Throws UsageError, which names the file as `name`.
std::map<std::string, Safetensor> parse_safetensors(std::string_view bytes, const std::string& name);

// A file of one tensor, whose metadata holds kSafetensorsMark.
std::string format_safetensors(const std::string& name, const Safetensor& tensor);
constexpr std::string_view kSafetensorsMark = R"("written_by":"hone")";

}  // namespace hone
