#pragma once

#include <cstdio>

#include "ledger/json.h"

namespace hone::cli {

// Escaped to ASCII, so that it is safe on a terminal too.
inline void print_json(const Json& value) {
  std::puts(value.dump(2, ' ', true, Json::error_handler_t::replace).c_str());
}

}  // namespace hone::cli
