#pragma once

#include <functional>

#include "support/files.h"

namespace hone::web {

struct Listen {
  std::string host = "127.0.0.1";
  int port = 0;  // any
};

// Serves the dashboard until a stop request. It only ever reads the ledger, which need not exist yet.
void serve(const fs::path& runs, const Listen& where, const std::string& command,
           const std::function<void(int port)>& ready);

}  // namespace hone::web
