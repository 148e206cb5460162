#pragma once

// For the ledger's own files: statements whose parameters and columns are hone's types.

#include <SQLiteCpp/SQLiteCpp.h>

#include <mutex>
#include <optional>
#include <string>
#include <type_traits>

#include "ledger/ledger.h"

namespace hone {

struct Ledger::Connection {
  explicit Connection(SQLite::Database opened) : db(std::move(opened)) {}

  SQLite::Database db;
  std::recursive_mutex mutex;
};

namespace sql {

// For json_each().
inline std::string id_list(const std::vector<AttemptId>& ids) {
  std::string list;
  for (const AttemptId id : ids) list += (list.empty() ? "" : ",") + std::to_string(number(id));
  return "[" + list + "]";
}

template <typename T>
void bind(SQLite::Statement& statement, int index, const T& value) {
  if constexpr (requires { value.has_value(); }) {
    value ? bind(statement, index, *value) : statement.bind(index);
  } else if constexpr (std::is_same_v<T, Shape> || std::is_same_v<T, Outcome>) {
    statement.bind(index, to_string(value));
  } else if constexpr (std::is_enum_v<T> || std::is_integral_v<T>) {
    statement.bind(index, static_cast<int64_t>(value));
  } else if constexpr (requires { value.count(); }) {
    statement.bind(index, value.count());
  } else {
    statement.bind(index, value);
  }
}

class Query {
 public:
  template <typename... Values>
  Query(SQLite::Database& db, const std::string& text, const Values&... values) : statement_(db, text) {
    (add(values), ...);
  }

  template <typename T>
  void add(const T& value) {
    bind(statement_, ++parameters_, value);
  }

  bool step() {
    column_ = 0;
    return statement_.executeStep();
  }

  // Reads the next columns of the row into the targets.
  template <typename... Targets>
  void read(Targets&... targets) {
    (read_column(targets), ...);
  }

  template <typename T>
  T next() {
    T value{};
    read_column(value);
    return value;
  }

 private:
  template <typename T>
  void read_column(T& target) {
    if constexpr (requires { target.has_value(); }) {
      if (!statement_.isColumnNull(column_)) return read_column(target.emplace());
      target.reset();
      ++column_;
    } else {
      const SQLite::Column column = statement_.getColumn(column_++);
      if constexpr (std::is_same_v<T, std::string>) {
        target = column.getString();
      } else if constexpr (std::is_same_v<T, Shape>) {
        target = parse_shape(column.getString()).value_or(Shape());
      } else if constexpr (std::is_same_v<T, Outcome>) {
        target = parse_outcome(column.getString()).value_or(Outcome::interrupted);
      } else if constexpr (std::is_enum_v<T> || std::is_integral_v<T>) {
        target = static_cast<T>(column.getInt64());
      } else {
        target = T(column.getDouble());
      }
    }
  }

  SQLite::Statement statement_;
  int parameters_ = 0;
  int column_ = 0;
};

// Runs a statement, and returns the id of the last row that was inserted.
template <typename... Values>
int64_t execute(SQLite::Database& db, const std::string& text, const Values&... values) {
  Query(db, text, values...).step();
  return db.getLastInsertRowid();
}

// Takes the write lock at once. A transaction that read first could not wait for it.
class Transaction {
 public:
  explicit Transaction(SQLite::Database& db) : db_(&db) { db.exec("BEGIN IMMEDIATE"); }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    if (db_ != nullptr) db_->tryExec("ROLLBACK");
  }

  void commit() {
    db_->exec("COMMIT");
    db_ = nullptr;
  }

 private:
  SQLite::Database* db_;
};

}  // namespace sql
}  // namespace hone
