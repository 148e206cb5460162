#include "ledger/columns.h"
#include "ledger/transact.h"
#include "support/error.h"
#include "support/paths.h"

namespace hone {
namespace {

using sql::store_text;
using sql::transact;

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
    sql::execute(db, "INSERT INTO case_results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", id, result.input.shape,
                 result.input.family, sql::to_column(result.input.parameters), sql::to_column(result.residuals),
                 part(result.timing, &Timing::median), part(result.timing, &Timing::low),
                 part(result.timing, &Timing::high), part(result.timing, &Timing::samples),
                 result.timing.value_or(Timing()).error);
  }
  for (const ShapeResult& result : verdict.shapes) {
    sql::execute(db, "INSERT INTO shape_results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", id, bench,
                 result.shape, result.time, result.promoted, result.rival, part(result.speedup, &Speedup::estimate),
                 part(result.speedup, &Speedup::low), part(result.speedup, &Speedup::high),
                 part(result.speedup, &Speedup::pairs), result.binary, result.clock_mhz, sql::to_column(result.steps),
                 result.error);
  }
}

int64_t store_dethronement(SQLite::Database& db, const Dethronement& fallen) {
  return sql::execute(db, "INSERT OR IGNORE INTO dethronements (attempt, reason) VALUES (?, ?)", fallen.champion,
                      fallen.reason);
}

int64_t store_sitting(SQLite::Database& db, RunId id, const Run& run) {
  const Budget& budget = run.budget;
  return sql::execute(db,
                      "INSERT INTO sittings (run, overrides, budget_attempts, budget_seconds, budget_usd, "
                      "budget_tokens) VALUES (?, ?, ?, ?, ?, ?)",
                      id, sql::to_column(run.overrides), budget.attempts, budget.time, budget.usd, budget.tokens);
}

// An attempt joins its parent's lineage. A rewrite, and an attempt without a parent, found their own.
AttemptId store_attempt(SQLite::Database& db, const Run& run, const Proposal& proposal, std::optional<CallId> call) {
  const Candidate& candidate = proposal.candidate;
  const auto id = sql::value_of<AttemptId>(db, "SELECT coalesce(max(id), 0) + 1 FROM attempts");
  sql::execute(db,
               "INSERT INTO attempts (id, bench, run, parent, call, proposer, idea, shape, source, knobs, fingerprint, "
               "headers, family) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, coalesce("
               "(SELECT ?1 FROM calls WHERE id = ?5 AND move = 'rewrite'), "
               "(SELECT family FROM attempts WHERE id = ?4), ?1))",
               id, run.bench, run.id, proposal.parent, call, proposal.proposer, proposal.idea, proposal.shape,
               store_text(db, candidate.source), sql::to_column(candidate.knobs),
               candidate.source.empty() ? std::nullopt : std::optional(fingerprint(candidate)),
               sql::store_headers(db, candidate.headers));
  return id;
}

}  // namespace

Bench Ledger::add_bench(const Bench& bench) {
  return this->bench(transact(*connection_, [&](SQLite::Database& db) {
    for (const Bench& known : benches(bench.problem)) {
      const auto key = [](const Bench& b) { return std::tie(b.version, b.accuracy, b.device, b.compiler); };
      if (key(known) == key(bench)) return known.id;
    }
    const BenchId id{sql::execute(db, "INSERT INTO benches VALUES (NULL, ?, ?, ?, ?, ?, ?)", bench.problem,
                                  bench.version, bench.accuracy, bench.device, bench.compiler, bench.emulated)};
    for (const BenchShape& entry : bench.shapes) {
      sql::execute(db, "INSERT INTO bench_shapes VALUES (?, ?, ?, ?)", id, entry.shape, entry.weight, entry.floor);
    }
    return id;
  }));
}

Run Ledger::add_run(Run run) {
  run.id = transact(*connection_, [&](SQLite::Database& db) {
    const RunId id{sql::execute(db,
                                "INSERT INTO runs (bench, command, hone_version, driver, seed) VALUES (?, ?, ?, ?, ?)",
                                run.bench, run.command, std::string(version()), run.driver, run.seed)};
    store_sitting(db, id, run);
    return id;
  });
  claim(run.id);
  return this->run(run.id);
}

void Ledger::resume(const Run& run) {
  claim(run.id);
  transact(*connection_, [&](SQLite::Database& db) { return store_sitting(db, run.id, run); });
}

AttemptId Ledger::add_attempt(const Run& run, const Proposal& proposal) {
  return transact(*connection_, [&](SQLite::Database& db) { return store_attempt(db, run, proposal, std::nullopt); });
}

void Ledger::set_device(BenchId bench, const DeviceInfo& device) {
  transact(*connection_, [&](SQLite::Database& db) {
    return sql::execute(db, "INSERT OR REPLACE INTO devices VALUES (?, ?)", bench, sql::to_column(device));
  });
}

void Ledger::set_baseline(BenchId bench, const Shape& shape, const std::string& name, Micros time) {
  transact(*connection_, [&](SQLite::Database& db) {
    return sql::execute(db, "INSERT OR REPLACE INTO baselines VALUES (?, ?, ?, ?)", bench, shape, name, time);
  });
}

CallId Ledger::add_call(const Call& call) {
  const Turn& turn = call.turn;
  return CallId{transact(*connection_, [&](SQLite::Database& db) {
    return sql::execute(db,
                        "INSERT INTO calls (run, model, effort, move, shape, parent, other, repairs, to_beat_us, "
                        "system, prompt, reserved_tokens, reserved_usd) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        call.run, call.model, call.effort, to_string(turn.move), turn.shape, turn.parent, turn.other,
                        turn.repairs, turn.to_beat, store_text(db, call.prompt.system),
                        store_text(db, call.prompt.user), call.reserved.tokens(), call.reserved.usd);
  })};
}

std::optional<AttemptId> Ledger::add_answer(const Run& run, CallId call, const Answer& answer,
                                            const std::optional<Proposal>& proposal, Seconds run_time) {
  return transact(*connection_, [&](SQLite::Database& db) -> std::optional<AttemptId> {
    if (sql::Query(db, "SELECT 1 FROM answers WHERE call = ?", call).step()) {
      throw UsageError("prompt {} has been answered; `hone ask` gives a new one", number(call));
    }
    const Usage& usage = answer.usage;
    sql::execute(db,
                 "INSERT INTO answers (call, reply, input_tokens, cached_tokens, output_tokens, reasoning_tokens, usd, "
                 "estimated, unpriced) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 call, store_text(db, answer.text), usage.input, usage.cached, usage.output, usage.reasoning, usage.usd,
                 answer.estimated, usage.unpriced_calls);
    if (!proposal) return std::nullopt;
    const AttemptId id = store_attempt(db, run, *proposal, call);
    if (proposal->rejection) store_verdict(db, id, run.bench, *proposal->rejection, run_time);
    return id;
  });
}

bool Ledger::add_verdict(AttemptId attempt, const Verdict& verdict, Seconds run_time) {
  return transact(*connection_, [&](SQLite::Database& db) {
    const auto bench = sql::value_of<BenchId>(db, "SELECT bench FROM attempts WHERE id = ?", attempt);
    for (const Dethronement& fallen : verdict.dethroned) store_dethronement(db, fallen);
    for (const ShapeResult& result : verdict.shapes) {
      const std::optional<AttemptId> champion = champion_id(bench, result.shape);
      if (result.rival && dethronement_of(*result.rival)) return false;
      if (result.promoted && champion && champion != result.rival) return false;
    }
    store_verdict(db, attempt, bench, verdict, run_time);
    return true;
  });
}

void Ledger::dethrone(const Dethronement& dethronement) {
  transact(*connection_, [&](SQLite::Database& db) { return store_dethronement(db, dethronement); });
}

void Ledger::confirm(AttemptId champion, const Shape& shape) {
  transact(*connection_, [&](SQLite::Database& db) {
    return sql::execute(db, "DELETE FROM rechecks_due WHERE attempt = ? AND shape = ?", champion, shape);
  });
}

void Ledger::add_note(const std::string& problem, const Note& note) {
  transact(*connection_, [&](SQLite::Database& db) {
    return sql::execute(db, "INSERT INTO notes (problem, shape, text) VALUES (?, ?, ?)", problem, note.shape,
                        note.text);
  });
}

void Ledger::add_counters(AttemptId attempt, const Shape& shape, const std::string& text) {
  transact(*connection_, [&](SQLite::Database& db) {
    return sql::execute(db, "INSERT OR IGNORE INTO counters VALUES (?, ?, ?)", attempt, shape, text);
  });
}

void Ledger::set_pulse(RunId run, const Pulse& pulse) {
  transact(*connection_, [&](SQLite::Database& db) {
    return sql::execute(db, "INSERT OR REPLACE INTO pulses (run, seconds, doing, ended) VALUES (?, ?, ?, ?)", run,
                        pulse.time, pulse.doing, pulse.ended);
  });
}

}  // namespace hone
