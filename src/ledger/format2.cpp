#include "ledger/format2.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <regex>

#include "core/includes.h"
#include "ledger/columns.h"
#include "support/hash.h"
#include "support/secrets.h"

namespace hone::format2 {
namespace {

constexpr const char* kTables =
#include "ledger/format2.sql.inc"
    ;

// The kernel library and the problems of release 0.1.0, which wrote format 2. It never changes.
constexpr const char* kReleasedFiles =
#include "ledger/format2_files.json.inc"
    ;

// All that went into a version.
struct Definition {
  std::string cases, checker;
  Headers headers;
  std::vector<std::string> python;
};

const nlohmann::json& released() {
  static const nlohmann::json files = nlohmann::json::parse(kReleasedFiles);
  return files;
}

// For a problem that the release did not ship, only the library.
Definition released_definition(const std::string& problem) {
  const nlohmann::json shipped = released().at("problems").value(problem, nlohmann::json::object());
  Definition definition{shipped.value("cases", ""), shipped.value("checker", ""),
                        released().at("library").get<Headers>()};
  definition.headers.merge(shipped.value("headers", Headers()));
  return definition;
}

// The release did not tell a generator the tier. The generator's struct is the first that has one.
std::string as_released(std::string io_header) {
  for (const char* added : {"  Accuracy accuracy;\n", R"(, static_cast<Accuracy>\(v\[\d+\]\))"})
    io_header = std::regex_replace(io_header, std::regex(added), "", std::regex_constants::format_first_only);
  return io_header;
}

// The problem's files as they are now, with the release's library.
Definition present_definition(const Problem& problem) {
  Definition definition{problem.contract.flops, problem.checker.source, released().at("library").get<Headers>()};
  for (const auto* list : {&problem.benchmarks, &problem.emulated, &problem.small, &problem.tests}) {
    for (const Case& input : *list) definition.cases += to_string(input) + "\n";
    definition.cases += "\n";
  }
  for (const auto& [name, text] : problem.headers) {
    if (!name.starts_with("hone/")) definition.headers[name] = text;
  }
  definition.headers["hone/io.cuh"] = as_released(problem.headers.at("hone/io.cuh"));
  if (problem.torch) {
    const auto [rtol, atol, rms] = problem.torch->tolerance;
    definition.python.push_back(fmt::format("{} {}{}", rtol, atol, rms > 0 ? " and rms" : ""));
    for (const auto& [name, text] : problem.torch->modules) definition.python.push_back(name + text);
  }
  return definition;
}

std::string file_hash(const std::string& text) {
  try {
    return content_hash({normalized_code(text), to_string(resolve_knobs({text}))});
  } catch (const Fault&) {
    return content_hash({normalized_code(text)});
  }
}

std::string version_of(const Definition& definition) {
  std::vector<std::string> parts{definition.cases, file_hash(definition.checker)};
  for (const auto& [name, text] : definition.headers) parts.push_back(name + file_hash(text));
  parts.insert(parts.end(), definition.python.begin(), definition.python.end());
  return content_hash({parts.begin(), parts.end()}).substr(0, 12);
}

std::map<int64_t, std::string> sources_of(SQLite::Database& db, BenchId bench) {
  std::map<int64_t, std::string> sources;
  for (sql::Query row(db, "SELECT id, text FROM texts WHERE id IN (SELECT source FROM attempts WHERE bench = ?)",
                      bench);
       row.step();) {
    row.read(sources[row.next<int64_t>()]);
  }
  return sources;
}

// A fingerprint covers the headers, so it is made again too.
void attach_headers(SQLite::Database& db, BenchId bench, const Headers& available) {
  std::map<int64_t, std::map<std::string, std::vector<AttemptId>>> attempts;  // by source and knobs
  for (sql::Query row(db, "SELECT source, knobs, id FROM attempts WHERE bench = ? AND source IS NOT NULL", bench);
       row.step();) {
    auto& by_knobs = attempts[row.next<int64_t>()];
    std::vector<AttemptId>& ids = by_knobs[row.next<std::string>()];
    ids.push_back(row.next<AttemptId>());
  }
  for (const auto& [source, by_knobs] : attempts) {
    Candidate candidate =
        with_headers({sql::value_of<std::string>(db, "SELECT text FROM texts WHERE id = ?", source)}, available);
    const std::optional<std::string> headers = sql::store_headers(db, candidate.headers);
    for (const auto& [knobs, ids] : by_knobs) {
      candidate.knobs = sql::knobs_from(knobs);
      sql::execute(db, "UPDATE attempts SET headers = ?, fingerprint = ? WHERE id IN (SELECT value FROM json_each(?))",
                   headers, fingerprint(candidate), sql::id_list(ids));
    }
  }
}

// An upgrade has replaced the files of a shipped problem, but not the headers that the user put beside them.
Definition released_with_additions(SQLite::Database& db, BenchId bench, const Problem& problem) {
  Definition definition = released_definition(problem.name);
  const Headers shipped = definition.headers;
  for (const auto& [id, source] : sources_of(db, bench)) {
    definition.headers.merge(with_headers({.source = source, .headers = shipped}, problem.headers).headers);
  }
  return definition;
}

// Times carry over only if the same cases are scored.
bool scores_alike(SQLite::Database& db, BenchId bench, const Problem& problem) {
  const bool emulated = sql::value_of<bool>(db, "SELECT emulated FROM benches WHERE id = ?", bench);
  std::map<Shape, int> weights, recorded;
  for (const Case& input : emulated ? problem.emulated : problem.benchmarks) ++weights[input.shape];
  for (sql::Query row(db, "SELECT shape, weight FROM bench_shapes WHERE bench = ?", bench); row.step();) {
    row.read(recorded[row.next<Shape>()]);
  }
  return weights == recorded;
}

// That release named a `command` model by its first word, which could set a key.
void blank_keys(SQLite::Database& db) {
  std::vector<std::string> names;
  for (sql::Query row(db, "SELECT DISTINCT model FROM calls WHERE instr(model, '=')"); row.step();)
    names.push_back(row.next<std::string>());
  for (const std::string& name : names) {
    sql::execute(db, "UPDATE calls SET model = ?2 WHERE model = ?1", name, quotable(name));
    sql::execute(db, "UPDATE pulses SET doing = replace(doing, ?, ?)", name, quotable(name));
  }
}

}  // namespace

void migrate(SQLite::Database& db) {
  db.exec(kTables);
  blank_keys(db);
  for (sql::Query row(db, "SELECT id, problem FROM benches"); row.step();) {
    const auto bench = row.next<BenchId>();
    attach_headers(db, bench, released_definition(row.next<std::string>()).headers);
  }
}

void match_benches(SQLite::Database& db, const Problem& problem) {
  std::map<BenchId, std::string> versions;
  for (sql::Query row(db, "SELECT id, version FROM benches JOIN unmatched_benches ON bench = id WHERE problem = ?",
                      problem.name);
       row.step();) {
    row.read(versions[row.next<BenchId>()]);
  }
  for (const auto& [bench, version] : versions) {
    Definition definition = present_definition(problem);
    if (version_of(definition) != version && released().at("problems").contains(problem.name))
      definition = released_with_additions(db, bench, problem);
    if (version_of(definition) != version) continue;
    SQLite::Transaction transaction(db, sql::kImmediate);
    sql::execute(db, "DELETE FROM unmatched_benches WHERE bench = ?", bench);
    if (db.getChanges() == 0) continue;  // another process was first
    attach_headers(db, bench, definition.headers);
    if (scores_alike(db, bench, problem))
      sql::execute(db, "UPDATE OR IGNORE benches SET version = ? WHERE id = ?", problem.version, bench);
    transaction.commit();
  }
}

}  // namespace hone::format2
