#include "ledger/sql.h"

namespace hone {
namespace {

void store_report(SQLite::Database& db, SubmissionId id, const BoardReport& report) {
  const int64_t event = sql::execute(
      db,
      "INSERT INTO submission_events (submission, state, detail, remote_id, log, score_us, "
      "retry_after_seconds) VALUES (?, ?, ?, ?, ?, ?, ?)",
      id, to_string(report.state), report.detail, report.remote_id, report.log, report.score, report.retry_after);
  for (const BoardCase& result : report.cases) {
    sql::execute(db, "INSERT INTO submission_cases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", event, result.spec,
                 result.shape, result.mean, result.error, result.best, result.worst, result.runs, result.local,
                 result.failure);
  }
}

std::vector<BoardCase> read_cases(SQLite::Database& db, int64_t event) {
  std::vector<BoardCase> cases;
  for (sql::Query row(db,
                      "SELECT spec, shape, mean_us, error_us, best_us, worst_us, runs, local_us, failure "
                      "FROM submission_cases WHERE event = ? ORDER BY rowid",
                      event);
       row.step();) {
    BoardCase& result = cases.emplace_back();
    row.read(result.spec, result.shape, result.mean, result.error, result.best, result.worst, result.runs, result.local,
             result.failure);
  }
  return cases;
}

std::vector<SubmittedRoute> read_routes(SQLite::Database& db, SubmissionId id) {
  std::vector<SubmittedRoute> routes;
  for (sql::Query row(db, "SELECT shape, attempt, origin FROM submission_routes WHERE submission = ? ORDER BY rowid",
                      id);
       row.step();) {
    SubmittedRoute& route = routes.emplace_back();
    row.read(route.shape, route.attempt, route.origin);
  }
  return routes;
}

}  // namespace

SubmissionId Ledger::add_submission(const Submission& submission) {
  const std::lock_guard lock(connection_->mutex);
  SQLite::Database& db = connection_->db;
  SQLite::Transaction transaction(db, sql::kImmediate);
  const SubmissionId id{sql::execute(
      db,
      "INSERT INTO submissions (problem, accuracy, board, gpu, mode, purpose, file_name, file_hash, bench, "
      "local_score_us) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      submission.problem, submission.accuracy, submission.board, submission.gpu, submission.mode, submission.purpose,
      submission.file_name, submission.file_hash, submission.bench, submission.local_score)};
  for (const SubmittedRoute& route : submission.routes) {
    sql::execute(db, "INSERT INTO submission_routes VALUES (?, ?, ?, ?)", id, route.shape, route.attempt, route.origin);
  }
  store_report(db, id, submission.report);
  transaction.commit();
  return id;
}

void Ledger::add_report(SubmissionId submission, const BoardReport& report) {
  const std::lock_guard lock(connection_->mutex);
  SQLite::Transaction transaction(connection_->db, sql::kImmediate);
  store_report(connection_->db, submission, report);
  transaction.commit();
}

std::vector<Submission> Ledger::submissions(const std::optional<std::string>& problem) const {
  const std::lock_guard lock(connection_->mutex);
  SQLite::Database& db = connection_->db;
  std::vector<Submission> found;
  for (sql::Query row(db,
                      "SELECT s.id, s.created_at, 86400 * (julianday() - julianday(s.created_at)), "
                      "86400 * (julianday() - julianday(e.created_at)), problem, accuracy, board, gpu, mode, purpose, "
                      "file_name, file_hash, bench, local_score_us, detail, remote_id, log, score_us, "
                      "retry_after_seconds, state, e.id FROM submissions s JOIN submission_events e "
                      "ON e.id = (SELECT max(id) FROM submission_events WHERE submission = s.id) "
                      "WHERE ?1 IS NULL OR problem = ?1 ORDER BY s.id",
                      problem);
       row.step();) {
    Submission& entry = found.emplace_back();
    BoardReport& report = entry.report;
    row.read(entry.id, entry.created_at, entry.age, entry.report_age, entry.problem, entry.accuracy, entry.board,
             entry.gpu, entry.mode, entry.purpose, entry.file_name, entry.file_hash, entry.bench, entry.local_score,
             report.detail, report.remote_id, report.log, report.score, report.retry_after);
    report.state = parse_submission_state(row.next<std::string>()).value_or(SubmissionState::inconclusive);
    report.cases = read_cases(db, row.next<int64_t>());
    entry.routes = read_routes(db, entry.id);
  }
  return found;
}

}  // namespace hone
