#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "executor/planner.h"

namespace hone {

constexpr size_t kSignatureBytes = (1 + plan_format::kMostArguments) * sizeof(int);

std::vector<Parameter> decode_signature(std::string_view bytes);

// The bytes that a kernel receives for a buffer or a number, in the low end of the result.
uint64_t argument_bits(const Argument& argument, const Parameter& parameter, const Bindings& call);

inline uint64_t address_of(const BufferRef& buffer, const Bindings& call) {
  return call.at(buffer.buffer).address + static_cast<uint64_t>(buffer.offset);
}

template <typename T>
std::string_view as_text(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <typename T>
std::vector<T> from_text(std::string_view bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
  return values;
}

}  // namespace hone
