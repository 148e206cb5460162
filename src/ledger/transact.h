#pragma once

#include <spdlog/spdlog.h>
#include <sqlite3.h>

#include "ledger/sql.h"
#include "support/error.h"

namespace hone::sql {

constexpr Seconds kFullDiskPatience{3600};

// Commits all that `write` does, or none of it. A full disk pauses the caller, who may hold a reply that was paid for.
template <typename Write>
auto transact(Ledger::Connection& connection, const Write& write) {
  const auto start = Clock::now();
  for (bool first = true;; first = false) {
    try {
      const std::lock_guard lock(connection.mutex);
      SQLite::Transaction transaction(connection.db, sql::kImmediate);
      const auto result = write(connection.db);
      transaction.commit();
      return result;
    } catch (const SQLite::Exception& failure) {
      const std::string& file = connection.db.getFilename();
      const bool full = failure.getErrorCode() == SQLITE_FULL || failure.getErrorCode() == SQLITE_IOERR;
      if (!full || Clock::now() - start > kFullDiskPatience) throw Error("cannot write {}: {}", file, failure.what());
      if (first) spdlog::warn("cannot write {}: {}; waiting for an hour, or until there is room", file, failure.what());
    }
    pause_for(Seconds(0.5));
  }
}

}  // namespace hone::sql
