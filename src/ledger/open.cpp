#include "ledger/sql.h"
#include "support/error.h"

namespace hone {
namespace {

constexpr int kApplicationId = 0x686F6E65;  // "hone"
constexpr int kBusyMilliseconds = 60'000;

// Entry i takes a ledger from format i to format i + 1. A released entry never changes.
constexpr std::array kMigrations{
#include "ledger/schema.sql.inc"
    ,
    // The relative error of a lossy problem's result. Null for other problems.
    "ALTER TABLE case_results ADD COLUMN error REAL; ALTER TABLE shape_results ADD COLUMN error REAL",
};

size_t format_of(SQLite::Database& db, const fs::path& file) {
  const auto format = static_cast<size_t>(db.execAndGet("PRAGMA user_version").getInt());
  const bool empty = db.execAndGet("SELECT count(*) FROM sqlite_master").getInt() == 0;
  if (!empty && db.execAndGet("PRAGMA application_id").getInt() != kApplicationId) {
    throw UsageError("{} is another program's database; choose a different folder with --runs", file.string());
  }
  if (format > kMigrations.size()) {
    throw UsageError("{} has format {}, and this hone knows formats up to {}; upgrade hone", file.string(), format,
                     kMigrations.size());
  }
  return format;
}

void migrate(SQLite::Database& db, const fs::path& file) {
  sql::Transaction transaction(db);
  for (size_t format = format_of(db, file); format < kMigrations.size(); ++format) db.exec(kMigrations.at(format));
  db.exec(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, kMigrations.size()));
  transaction.commit();
}

SQLite::Database open_database(const fs::path& file, Ledger::Access access) {
  const bool absent = access == Ledger::Access::read && !fs::exists(file);
  SQLite::Database db(absent ? ":memory:" : file.c_str(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE,
                      kBusyMilliseconds);
  if (format_of(db, file) < kMigrations.size()) {
    // Changing the journal mode does not wait for other processes as other statements do.
    const std::optional<FileLock> lock = absent ? std::nullopt : std::optional(FileLock::acquire(file.parent_path()));
    db.exec("PRAGMA journal_mode = WAL");
    migrate(db, file);
  }
  db.exec(access == Ledger::Access::read ? "PRAGMA query_only = ON" : "PRAGMA foreign_keys = ON");
  return db;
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
  } catch (const SQLite::Exception& failure) {
    throw Error("cannot open the ledger {}: {}. It was left as it is; --runs chooses another folder", file.string(),
                failure.what());
  }
}

Ledger::~Ledger() = default;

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
