#include <SQLiteCpp/Backup.h>
#include <unistd.h>
#include "ledger/sql.h"

#include "ledger/format2.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr int kApplicationId = 0x686F6E65;  // "hone"
constexpr int kBusyMilliseconds = 60'000;

constexpr size_t kFormat = 3, kOldestFormat = 2;

constexpr const char* kSchema =
#include "ledger/schema.sql.inc"
    ;
constexpr const char* kEpisodeSchema =
#include "ledger/episodes.sql.inc"
    ;

// 0 for a database without tables.
size_t format_of(SQLite::Database& db, const fs::path& file) {
  const auto format = sql::value_of<size_t>(db, "PRAGMA user_version");
  const bool empty = sql::value_of<int>(db, "SELECT count(*) FROM sqlite_master") == 0;
  if (!empty && sql::value_of<int>(db, "PRAGMA application_id") != kApplicationId) {
    throw UsageError("{} is another program's database; choose a different folder with --runs", file.string());
  }
  if (format > kFormat) {
    throw UsageError("{} has format {}, and this hone knows formats up to {}; upgrade hone", file.string(), format,
                     kFormat);
  }
  if (!empty && format < kOldestFormat) {
    throw UsageError("{} has format {}, which no release of hone wrote; choose another folder with --runs",
                     file.string(), format);
  }
  return empty ? 0 : format;
}

void bring_up_to_date(SQLite::Database& db, const fs::path& file) {
  if (format_of(db, file) == kFormat) return;
  SQLite::Transaction transaction(db, sql::kImmediate);
  const size_t format = format_of(db, file);  // another process may have been first
  if (format == 0) db.exec(kSchema);
  if (format == 2) format2::migrate(db);
  if (format < 3) db.exec(kEpisodeSchema);
  db.exec(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, kFormat));
  transaction.commit();
}

// The file appears whole, so one that is empty has lost its content.
void create(const fs::path& file) {
  const FileLock lock = FileLock::acquire(file.parent_path() / "locks/create");
  if (fs::exists(file)) return;
  const fs::path draft = file.string() + ".new";
  fs::remove(draft);
  {
    SQLite::Database db(draft.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    bring_up_to_date(db, file);
    db.exec("PRAGMA journal_mode = WAL");
  }
  fs::rename(draft, file);
}

bool is_writable(const fs::path& path) { return access(path.c_str(), W_OK) == 0; }

// Whatever a reader has to migrate, it does in a copy in memory.
SQLite::Database open_read_only(const fs::path& file) {
  // Without a log nobody is writing, and SQLite could not make the files through which readers and writers agree.
  const std::string path = replace_all(replace_all(replace_all(file.string(), "%", "%25"), "?", "%3f"), "#", "%23");
  SQLite::Database db("file:" + path + (fs::exists(file.string() + "-wal") ? "" : "?immutable=1"),
                      SQLite::OPEN_READONLY | SQLite::OPEN_URI, kBusyMilliseconds);
  if (format_of(db, file) == kFormat && !sql::value_of<bool>(db, "SELECT count(*) FROM unmatched_benches")) return db;
  SQLite::Database copy(":memory:", SQLite::OPEN_READWRITE);
  SQLite::Backup(copy, db).executeStep();
  return copy;
}

SQLite::Database open_database(const fs::path& file, Ledger::Access wanted) {
  const bool reading = wanted == Ledger::Access::read;
  if (!fs::exists(file) && reading) return {":memory:", SQLite::OPEN_READWRITE};
  if (!fs::exists(file)) create(file);
  if (fs::is_empty(file)) {
    throw Error("the ledger {} is empty, so a copy or a disk has failed. Restore it, or remove it to start afresh",
                file.string());
  }
  if (is_writable(file) && is_writable(file.parent_path()))
    return {file.string(), SQLite::OPEN_READWRITE, kBusyMilliseconds};
  if (reading) return open_read_only(file);
  throw UsageError("the ledger {} is read-only; choose another folder with --runs", file.string());
}

}  // namespace

FileLock Ledger::lock_for_seeding(BenchId bench) const {
  return FileLock::await(folder_ / "locks" / fmt::format("seed-{}", number(bench)));
}

Ledger::Ledger(const fs::path& folder, Access access) : folder_(fs::absolute(folder)) {
  const fs::path file = folder_ / "hone.db";
  std::error_code error;
  if (access == Access::write) fs::create_directories(folder_ / "locks", error);
  if (error)
    throw UsageError("cannot use {} for runs: {}; choose another with --runs", folder.string(), error.message());
  try {
    connection_ = std::make_unique<Connection>(open_database(file, access));
    bring_up_to_date(connection_->db, file);
    connection_->db.exec("PRAGMA foreign_keys = ON");
  } catch (const SQLite::Exception& failure) {
    throw Error("cannot open the ledger {}: {}. It was left as it is; --runs chooses another folder", file.string(),
                failure.what());
  }
}

Ledger::~Ledger() = default;

void Ledger::adopt_earlier_records(const Problem& problem) {
  const std::lock_guard lock(connection_->mutex);
  format2::match_benches(connection_->db, problem);
}

fs::path Ledger::lock_path(RunId run) const { return folder_ / "locks" / fmt::format("run-{}", number(run)); }

void Ledger::claim(RunId run) {
  // A reader that asks is_live() holds the lock for an instant.
  for (int tries = 0; tries < 20; ++tries, pause_for(Seconds(0.01))) {
    if (std::optional<FileLock> lock = FileLock::try_acquire(lock_path(run)))
      return claims_.push_back(std::move(*lock));
  }
  throw UsageError("run {} is still going in another process", number(run));
}

bool Ledger::is_live(RunId run) const { return FileLock::is_held(lock_path(run)); }

}  // namespace hone
