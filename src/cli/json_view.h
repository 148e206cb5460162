#pragma once

#include <cstdio>

#include "ledger/json.h"

namespace hone::cli {

// Escaped to ASCII, so that it is safe on a terminal too.
inline std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

inline void print_json(const Json& value) { std::puts(json_text(value, 2).c_str()); }

}  // namespace hone::cli
