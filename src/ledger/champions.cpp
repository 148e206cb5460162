// Which code has been tried, and which holds each shape.
#include <algorithm>

#include "ledger/columns.h"
#include "ledger/sql.h"

namespace hone {

std::optional<AttemptId> Ledger::find_twin(BenchId bench, const Candidate& candidate, const std::optional<Shape>& shape,
                                           std::optional<AttemptId> before) const {
  const std::lock_guard lock(connection_->mutex);
  for (sql::Query row(
           connection_->db,
           "SELECT a.id, a.run, v.attempt IS NOT NULL FROM attempts a LEFT JOIN verdicts v ON v.attempt = a.id "
           "WHERE a.bench = ?1 AND fingerprint = ?2 AND (?4 IS NULL OR a.id < ?4) "
           "AND coalesce(outcome, '') NOT IN ('duplicate', 'inconclusive', 'interrupted', 'timeout') "
           "AND NOT EXISTS (SELECT 1 FROM shape_results r JOIN dethronements d ON d.attempt = r.rival "
           "WHERE r.attempt = a.id AND NOT promoted AND r.shape = coalesce(?3, r.shape)) "
           "AND (a.shape IS ?3 OR (a.shape IS NULL AND outcome NOT IN ('promoted', 'not_faster')) "
           "OR EXISTS (SELECT 1 FROM shape_results WHERE attempt = a.id AND shape = ?3)) ORDER BY a.id",
           bench, fingerprint(candidate), shape, before);
       row.step();) {
    const auto id = row.next<AttemptId>();
    const auto run = row.next<RunId>();
    if (row.next<bool>() || is_live(run)) return id;
  }
  return std::nullopt;
}

bool Ledger::has_timed_out(BenchId bench, const Candidate& candidate, const std::optional<Shape>& shape) const {
  const std::lock_guard lock(connection_->mutex);
  return sql::Query(connection_->db,
                    "SELECT 1 FROM attempts JOIN verdicts ON attempt = id WHERE bench = ? AND fingerprint = ? "
                    "AND outcome = 'timeout' AND (shape IS NULL OR shape IS ?)",
                    bench, fingerprint(candidate), shape)
      .step();
}

std::optional<AttemptId> Ledger::find_failure(BenchId bench, const Candidate& candidate) const {
  const std::lock_guard lock(connection_->mutex);
  return sql::value_of<std::optional<AttemptId>>(
      connection_->db,
      "SELECT min(id) FROM attempts JOIN verdicts ON attempt = id WHERE bench = ? AND fingerprint = ? "
      "AND (outcome IN ('wrong', 'crashed') OR id IN (SELECT attempt FROM dethronements))",
      bench, fingerprint(candidate));
}

AttemptId Ledger::design_of(AttemptId attempt) const {
  const std::lock_guard lock(connection_->mutex);
  return sql::value_of<AttemptId>(
      connection_->db,
      "WITH RECURSIVE line (id) AS (SELECT ? UNION SELECT parent FROM attempts JOIN line USING (id) "
      "WHERE parent IS NOT NULL AND proposer IN ('tuner', 'seed')) SELECT min(id) FROM line",
      attempt);
}

Candidate Ledger::candidate(AttemptId id) const {
  sql::Query row(connection_->db,
                 "SELECT text, knobs, headers FROM attempts a JOIN texts t ON t.id = source WHERE a.id = ?", id);
  row.step();
  return {row.next<std::string>(), sql::knobs_from(row.next<std::string>()),
          sql::read_headers(connection_->db, row.next<std::optional<std::string>>())};
}

std::optional<AttemptId> Ledger::champion_id(BenchId bench, const Shape& shape) const {
  sql::Query row(connection_->db,
                 "SELECT attempt FROM shape_results INDEXED BY promotions WHERE bench = ? AND shape = ? AND promoted "
                 "AND attempt NOT IN (SELECT attempt FROM dethronements) ORDER BY id DESC LIMIT 1",
                 bench, shape);
  return row.step() ? std::optional(row.next<AttemptId>()) : std::nullopt;
}

std::optional<std::string> Ledger::dethronement_of(AttemptId attempt) const {
  const std::lock_guard lock(connection_->mutex);
  sql::Query row(connection_->db, "SELECT reason FROM dethronements WHERE attempt = ?", attempt);
  return row.step() ? std::optional(row.next<std::string>()) : std::nullopt;
}

std::vector<Champion> Ledger::champions(const Bench& bench) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<Champion> found;
  for (const BenchShape& entry : bench.shapes) {
    const std::optional<AttemptId> id = champion_id(bench.id, entry.shape);
    if (!id) continue;
    sql::Query row(connection_->db,
                   "SELECT time_us, error, EXISTS (SELECT 1 FROM rechecks_due WHERE attempt = ?1 AND shape = ?2) "
                   "FROM shape_results WHERE attempt = ?1 AND shape = ?2",
                   id, entry.shape);
    row.step();
    found.push_back(
        {entry.shape, *id, candidate(*id), row.next<Micros>(), row.next<std::optional<double>>(), row.next<bool>()});
  }
  return found;
}

std::vector<FallenChampion> Ledger::fallen_champions(BenchId bench) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<FallenChampion> found;
  for (sql::Query row(connection_->db,
                      "SELECT * FROM (SELECT attempt, shape, time_us FROM dethronements CROSS JOIN shape_results "
                      "USING (attempt) WHERE bench = ?1 AND promoted "
                      "UNION ALL SELECT a.id, a.shape, time_us FROM attempts a JOIN verdicts v ON v.attempt = a.id "
                      "JOIN shape_results r ON r.attempt = a.parent AND r.shape = a.shape "
                      "WHERE a.bench = ?1 AND proposer = 'seed' AND outcome IN ('wrong', 'crashed')) "
                      "WHERE attempt NOT IN (SELECT other FROM calls WHERE move = 'repair' AND other IS NOT NULL) "
                      "ORDER BY time_us",
                      bench);
       row.step();) {
    found.push_back({row.next<AttemptId>(), row.next<Shape>(), row.next<Micros>()});
  }
  return found;
}

std::vector<Champion> Ledger::contenders(BenchId bench, const Shape& shape, int count) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<Champion> found;
  std::vector<std::string> sources;
  for (sql::Query row(
           connection_->db,
           "SELECT r.attempt, source || coalesce(' ' || headers, ''), time_us "
           "FROM shape_results r JOIN attempts a ON a.id = r.attempt "
           "JOIN verdicts v ON v.attempt = r.attempt WHERE r.bench = ? AND r.shape = ? "
           "AND outcome IN ('promoted', 'not_faster') AND r.attempt NOT IN (SELECT attempt FROM dethronements) "
           "ORDER BY time_us",
           bench, shape);
       std::ssize(found) < count && row.step();) {
    const auto id = row.next<AttemptId>();
    const auto source = row.next<std::string>();
    if (std::ranges::count(sources, source) > 0) continue;
    sources.push_back(source);
    found.push_back({shape, id, candidate(id), row.next<Micros>()});
  }
  return found;
}

}  // namespace hone
