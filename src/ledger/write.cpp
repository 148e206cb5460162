#include "ledger/columns.h"
#include "ledger/sql.h"
#include "support/hash.h"
#include "support/paths.h"

namespace hone {
namespace {

std::optional<int64_t> store_text(SQLite::Database& db, const std::string& text) {
  if (text.empty()) return std::nullopt;
  const std::string hash = content_hash({text});
  sql::Query known(db, "SELECT id FROM texts WHERE hash = ?", hash);
  if (known.step()) return known.next<int64_t>();
  return sql::execute(db, "INSERT INTO texts (hash, text) VALUES (?, ?)", hash, text);
}

// A member of an optional, or NULL.
template <typename Whole, typename Part>
std::optional<Part> part(const std::optional<Whole>& whole, Part Whole::* member) {
  return whole ? std::optional((*whole).*member) : std::nullopt;
}

void store_verdict(SQLite::Database& db, AttemptId id, BenchId bench, const Verdict& verdict, Seconds run_time) {
  sql::execute(db,
               "INSERT INTO verdicts (attempt, run_seconds, outcome, detail, log, compile_seconds, total_seconds) "
               "VALUES (?, ?, ?, ?, ?, ?, ?)",
               id, run_time, verdict.outcome, verdict.detail, store_text(db, verdict.log), verdict.compile_time,
               verdict.total_time);
  for (const KernelUsage& kernel : verdict.kernels) {
    sql::execute(db, "INSERT INTO kernels VALUES (?, ?, ?, ?, ?, ?)", id, kernel.name, kernel.registers,
                 kernel.spill_bytes, kernel.stack_bytes, kernel.shared_bytes);
  }
  for (const CaseResult& result : verdict.cases) {
    sql::execute(db, "INSERT INTO case_results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", id, result.input.shape,
                 result.input.family, sql::to_column(result.input.parameters), sql::to_column(result.residuals),
                 part(result.timing, &Timing::median), part(result.timing, &Timing::low),
                 part(result.timing, &Timing::high), part(result.timing, &Timing::samples));
  }
  for (const ShapeResult& result : verdict.shapes) {
    sql::execute(db, "INSERT INTO shape_results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", id, bench,
                 result.shape, result.time, result.promoted, result.rival, part(result.speedup, &Speedup::estimate),
                 part(result.speedup, &Speedup::low), part(result.speedup, &Speedup::high),
                 part(result.speedup, &Speedup::pairs), result.binary, result.clock_mhz, sql::to_column(result.steps));
  }
}

}  // namespace

Bench Ledger::add_bench(const Bench& bench) {
  const std::lock_guard lock(connection_->mutex);
  SQLite::Database& db = connection_->db;
  sql::Transaction transaction(db);
  for (const Bench& known : benches(bench.problem)) {
    const auto key = [](const Bench& b) { return std::tie(b.version, b.accuracy, b.device, b.compiler); };
    if (key(known) == key(bench)) return known;
  }
  const BenchId id{sql::execute(db, "INSERT INTO benches VALUES (NULL, ?, ?, ?, ?, ?, ?)", bench.problem, bench.version,
                                bench.accuracy, bench.device, bench.compiler, bench.emulated)};
  for (const BenchShape& entry : bench.shapes) {
    sql::execute(db, "INSERT INTO bench_shapes VALUES (?, ?, ?, ?)", id, entry.shape, entry.weight, entry.floor);
  }
  transaction.commit();
  return this->bench(id);
}

Run Ledger::add_run(Run run) {
  const std::lock_guard lock(connection_->mutex);
  const Budget& budget = run.budget;
  run.id = RunId{sql::execute(connection_->db,
                              "INSERT INTO runs (bench, command, hone_version, driver, seed, budget_attempts, "
                              "budget_seconds, budget_usd, budget_tokens) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                              run.bench, run.command, std::string(version()), run.driver, run.seed, budget.attempts,
                              budget.time, budget.usd, budget.tokens)};
  claim(run.id);
  return this->run(run.id);
}

AttemptId Ledger::add_attempt(const Run& run, const Proposal& proposal) {
  const std::lock_guard lock(connection_->mutex);
  SQLite::Database& db = connection_->db;
  const Candidate& candidate = proposal.candidate;
  const Usage& usage = proposal.usage;
  sql::Transaction transaction(db);
  const AttemptId id{sql::execute(db,
                                  "INSERT INTO attempts (bench, run, parent, proposer, model, idea, shape, source, "
                                  "knobs, fingerprint, prompt, reply, "
                                  "input_tokens, cached_tokens, output_tokens, reasoning_tokens, usd) "
                                  "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                                  run.bench, run.id, proposal.parent, proposal.proposer, proposal.model, proposal.idea,
                                  proposal.shape, store_text(db, candidate.source), sql::to_column(candidate.knobs),
                                  candidate.source.empty() ? std::nullopt : std::optional(fingerprint(candidate)),
                                  store_text(db, proposal.prompt), store_text(db, proposal.reply), usage.input,
                                  usage.cached, usage.output, usage.reasoning, usage.usd)};
  transaction.commit();
  return id;
}

bool Ledger::add_verdict(AttemptId attempt, const Verdict& verdict, Seconds run_time) {
  const std::lock_guard lock(connection_->mutex);
  SQLite::Database& db = connection_->db;
  sql::Transaction transaction(db);
  const BenchId bench{
      db.execAndGet("SELECT bench FROM attempts WHERE id = " + std::to_string(number(attempt))).getInt64()};
  for (const ShapeResult& result : verdict.shapes) {
    if (result.promoted && champion_id(bench, result.shape) != result.rival) return false;
  }
  store_verdict(db, attempt, bench, verdict, run_time);
  transaction.commit();
  return true;
}

}  // namespace hone
