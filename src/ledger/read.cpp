#include <algorithm>

#include "ledger/columns.h"
#include "ledger/sql.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kSummaries =
    "SELECT a.id, a.bench, a.run, a.family, a.created_at, b.emulated, v.attempt IS NOT NULL, a.parent, a.proposer, "
    "a.call, c.model, c.effort, c.move, a.idea, a.shape, a.knobs, n.input_tokens, n.cached_tokens, n.output_tokens, "
    "n.reasoning_tokens, n.usd, n.unpriced, "
    "v.outcome, coalesce(v.detail, 'no verdict yet'), v.compile_seconds, v.total_seconds "
    "FROM attempts a JOIN benches b ON b.id = a.bench LEFT JOIN verdicts v ON v.attempt = a.id "
    "LEFT JOIN calls c ON c.id = a.call LEFT JOIN answers n ON n.call = a.call ";

Attempt read_summary(sql::Query& row) {
  Attempt attempt;
  Proposal& proposal = attempt.proposal;
  Usage& usage = proposal.usage;
  Verdict& verdict = attempt.verdict;
  row.read(attempt.id, attempt.bench, attempt.run, attempt.lineage, attempt.created_at, attempt.emulated,
           attempt.judged, proposal.parent, proposal.proposer, proposal.call, proposal.model, proposal.effort,
           proposal.move, proposal.idea, proposal.shape);
  proposal.candidate.knobs = sql::knobs_from(row.next<std::string>());
  row.read(usage.input, usage.cached, usage.output, usage.reasoning, usage.usd, usage.unpriced_calls, verdict.outcome,
           verdict.detail, verdict.compile_time, verdict.total_time);
  return attempt;
}

void read_texts(SQLite::Database& db, Attempt& attempt) {
  sql::Query row(
      db,
      "SELECT (SELECT text FROM texts WHERE id = source), "
      "(SELECT text FROM texts WHERE id = system) || char(10) || (SELECT text FROM texts WHERE id = prompt), "
      "(SELECT text FROM texts WHERE id = reply), (SELECT text FROM texts WHERE id = log) "
      "FROM attempts a LEFT JOIN verdicts ON attempt = a.id LEFT JOIN calls c ON c.id = a.call "
      "LEFT JOIN answers n ON n.call = a.call WHERE a.id = ?",
      attempt.id);
  row.step();
  row.read(attempt.proposal.candidate.source, attempt.proposal.prompt, attempt.proposal.reply, attempt.verdict.log);
}

void read_results(SQLite::Database& db, AttemptId id, Verdict& verdict) {
  for (sql::Query row(
           db, "SELECT name, registers, spill_bytes, stack_bytes, shared_bytes FROM kernels WHERE attempt = ?", id);
       row.step();) {
    KernelUsage& kernel = verdict.kernels.emplace_back();
    row.read(kernel.name, kernel.registers, kernel.spill_bytes, kernel.stack_bytes, kernel.shared_bytes);
  }
  for (sql::Query row(db,
                      "SELECT shape, family, parameters, residuals, median_us, low_us, high_us, samples, error "
                      "FROM case_results WHERE attempt = ?",
                      id);
       row.step();) {
    CaseResult& result = verdict.cases.emplace_back();
    row.read(result.input.shape, result.input.family);
    result.input.parameters = sql::parameters_from(row.next<std::string>());
    result.residuals = sql::residuals_from(row.next<std::string>());
    Timing timing;
    row.read(timing.median, timing.low, timing.high, timing.samples, timing.error);
    if (timing.samples > 0) result.timing = timing;
  }
  for (sql::Query row(db,
                      "SELECT shape, time_us, promoted, rival, speedup, speedup_low, speedup_high, pairs, binary, "
                      "clock_mhz, error, steps FROM shape_results WHERE attempt = ?",
                      id);
       row.step();) {
    ShapeResult& result = verdict.shapes.emplace_back();
    Speedup speedup;
    row.read(result.shape, result.time, result.promoted, result.rival, speedup.estimate, speedup.low, speedup.high,
             speedup.pairs, result.binary, result.clock_mhz, result.error);
    if (speedup.pairs > 0) result.speedup = speedup;
    result.steps = sql::steps_from(row.next<std::string>());
  }
}

}  // namespace

Bench Ledger::bench(BenchId id) const {
  const std::lock_guard lock(connection_->mutex);
  Bench bench{id};
  sql::Query row(connection_->db,
                 "SELECT problem, version, accuracy, device, compiler, emulated FROM benches WHERE id = ?", id);
  row.step();
  row.read(bench.problem, bench.version, bench.accuracy, bench.device, bench.compiler, bench.emulated);
  for (sql::Query shapes(connection_->db, "SELECT shape, weight, floor_us FROM bench_shapes WHERE bench = ?", id);
       shapes.step();) {
    BenchShape& entry = bench.shapes.emplace_back();
    shapes.read(entry.shape, entry.weight, entry.floor);
    for (sql::Query times(connection_->db, "SELECT name, time_us FROM baselines WHERE bench = ? AND shape = ?", id,
                          entry.shape);
         times.step();) {
      std::pair<std::string, Micros> baseline;
      times.read(baseline.first, baseline.second);
      entry.baselines.insert(baseline);
    }
  }
  return bench;
}

std::optional<DeviceInfo> Ledger::device(BenchId bench) const {
  const std::lock_guard lock(connection_->mutex);
  sql::Query row(connection_->db, "SELECT info FROM devices WHERE bench = ?", bench);
  return row.step() ? std::optional(sql::device_from(row.next<std::string>())) : std::nullopt;
}

std::vector<Bench> Ledger::benches(const std::string& problem) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<Bench> found;
  for (sql::Query row(
           connection_->db,
           "SELECT id FROM benches b WHERE problem = ? ORDER BY (SELECT max(id) FROM runs WHERE bench = b.id) DESC",
           problem);
       row.step();) {
    found.push_back(bench(row.next<BenchId>()));
  }
  return found;
}

Run Ledger::run(RunId id) const {
  const std::lock_guard lock(connection_->mutex);
  sql::Query row(connection_->db,
                 "SELECT bench, command, r.started_at, hone_version, driver, seed, budget_attempts, budget_seconds, "
                 "budget_usd, budget_tokens, overrides FROM runs r JOIN sittings s ON s.run = r.id WHERE r.id = ? "
                 "ORDER BY s.id DESC LIMIT 1",
                 id);
  if (!row.step()) throw UsageError("there is no run {}; `hone history` shows the run of each attempt", number(id));
  Run run{id};
  row.read(run.bench, run.command, run.started_at, run.hone_version, run.driver, run.seed, run.budget.attempts,
           run.budget.time, run.budget.usd, run.budget.tokens);
  run.overrides = sql::texts_from(row.next<std::string>());
  return run;
}

std::optional<RunId> Ledger::last_run(const std::string& command, const std::string& problem) const {
  const std::lock_guard lock(connection_->mutex);
  sql::Query row(connection_->db,
                 "SELECT max(r.id) FROM runs r JOIN benches b ON b.id = bench WHERE command = ? AND problem = ?",
                 command, problem);
  row.step();
  return row.next<std::optional<RunId>>();
}

Spend Ledger::spend(RunId run) const {
  const std::lock_guard lock(connection_->mutex);
  sql::Query row(connection_->db,
                 "SELECT (SELECT count(*) FROM attempts WHERE run = ?1 AND proposer != 'seed') "
                 "+ total(open AND move != 'advise'), "
                 "max((SELECT total(seconds) FROM pulses WHERE run = ?1), (SELECT coalesce(max(run_seconds), 0) "
                 "FROM attempts JOIN verdicts ON attempt = id WHERE run = ?1)), "
                 "sum(input_tokens), sum(cached_tokens), sum(output_tokens), sum(reasoning_tokens), sum(usd), "
                 "sum(unpriced) "
                 "FROM charges WHERE run = ?1",
                 run);
  row.step();
  Spend spend;
  Usage& usage = spend.usage;
  row.read(spend.attempts, spend.time, usage.input, usage.cached, usage.output, usage.reasoning, usage.usd,
           usage.unpriced_calls);
  return spend;
}

Attempt Ledger::attempt(AttemptId id) const {
  const std::lock_guard lock(connection_->mutex);
  sql::Query row(connection_->db, std::string(kSummaries) + "WHERE a.id = ?", id);
  if (!row.step()) throw UsageError("there is no attempt {}; `hone history` lists them", number(id));
  Attempt attempt = read_summary(row);
  read_texts(connection_->db, attempt);
  attempt.proposal.candidate.headers = sql::read_headers(
      connection_->db,
      sql::value_of<std::optional<std::string>>(connection_->db, "SELECT headers FROM attempts WHERE id = ?", id));
  read_results(connection_->db, id, attempt.verdict);
  return attempt;
}

std::vector<Attempt> Ledger::summaries(const std::vector<AttemptId>& ids) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<Attempt> attempts;
  attempts.reserve(ids.size());
  const std::string query =
      replace_all(kSummaries, "FROM attempts a", "FROM json_each(?) j CROSS JOIN attempts a ON a.id = j.value CROSS");
  for (sql::Query row(connection_->db, query, sql::id_list(ids)); row.step();) attempts.push_back(read_summary(row));
  return attempts;
}

std::vector<AttemptId> Ledger::unjudged(RunId run) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<AttemptId> ids;
  for (sql::Query row(connection_->db,
                      "SELECT id FROM attempts LEFT JOIN verdicts ON attempt = id WHERE run = ? AND attempt IS NULL",
                      run);
       row.step();) {
    ids.push_back(row.next<AttemptId>());
  }
  return ids;
}

}  // namespace hone
