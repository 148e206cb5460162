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

// Throws the exception that is being handled, as an Error that names the file if it tells of damage.
[[noreturn]] void rethrow_naming(const SQLite::Database& db, const SQLite::Exception& failure);

class Query {
 public:
  template <typename... Values>
  Query(SQLite::Database& db, const std::string& text, const Values&... values) try : db_(db), statement_(db, text) {
    (add(values), ...);
  } catch (const SQLite::Exception& failure) {
    rethrow_naming(db, failure);
  }

  template <typename T>
  void add(const T& value) {
    bind(statement_, ++parameters_, value);
  }

  bool step() {
    column_ = 0;
    try {
      return statement_.executeStep();
    } catch (const SQLite::Exception& failure) {
      rethrow_naming(db_, failure);
    }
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

  const SQLite::Database& db_;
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

// The one value that a statement gives.
template <typename T, typename... Values>
T value_of(SQLite::Database& db, const std::string& text, const Values&... values) {
  Query row(db, text, values...);
  row.step();
  return row.next<T>();
}

// Takes the write lock at once. A transaction that read first could not wait for it.
constexpr auto kImmediate = SQLite::TransactionBehavior::IMMEDIATE;

std::optional<int64_t> store_text(SQLite::Database& db, const std::string& text);

// Stores a set of headers unless it is there already, and returns its hash. Nothing for an empty set.
std::optional<std::string> store_headers(SQLite::Database& db, const Headers& headers);
Headers read_headers(SQLite::Database& db, const std::optional<std::string>& hash);

}  // namespace sql
}  // namespace hone
