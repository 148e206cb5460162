#include "ledger/sql.h"

#include <sqlite3.h>

#include "support/error.h"
#include "support/hash.h"

namespace hone::sql {

void rethrow_naming(const SQLite::Database& db, const SQLite::Exception& failure) {
  if (failure.getErrorCode() != SQLITE_CORRUPT && failure.getErrorCode() != SQLITE_NOTADB) throw;
  const char* file = sqlite3_db_filename(db.getHandle(), "main");
  throw Error(
      "the ledger {} is damaged ({}), and was left as it is. Restore a copy, save what is readable with "
      "`sqlite3 hone.db .recover | sqlite3 new.db`, or choose another folder with --runs",
      file, failure.what());
}

std::optional<int64_t> store_text(SQLite::Database& db, const std::string& text) {
  if (text.empty()) return std::nullopt;
  const std::string hash = content_hash({text});
  Query known(db, "SELECT id FROM texts WHERE hash = ?", hash);
  if (known.step()) return known.next<int64_t>();
  return execute(db, "INSERT INTO texts (hash, text) VALUES (?, ?)", hash, text);
}

std::optional<std::string> store_headers(SQLite::Database& db, const Headers& headers) {
  if (headers.empty()) return std::nullopt;
  std::vector<std::string_view> parts;
  for (const auto& [name, text] : headers) parts.insert(parts.end(), {name, text});
  std::string hash = content_hash(parts);
  if (Query(db, "SELECT 1 FROM headers WHERE hash = ?", hash).step()) return hash;
  for (const auto& [name, text] : headers)
    execute(db, "INSERT INTO headers VALUES (?, ?, ?)", hash, name, store_text(db, text));
  return hash;
}

Headers read_headers(SQLite::Database& db, const std::optional<std::string>& hash) {
  Headers headers;
  for (Query row(db, "SELECT name, t.text FROM headers h LEFT JOIN texts t ON t.id = h.text WHERE h.hash = ?", hash);
       row.step();) {
    row.read(headers[row.next<std::string>()]);
  }
  return headers;
}

}  // namespace hone::sql
