// What the search reads to choose its next step, and `stats` and `dataset` to tell how the steps went.
#include <algorithm>

#include "ledger/sql.h"
#include "support/error.h"

namespace hone {
namespace {

constexpr const char* kExchanges = R"(
  SELECT c.id, c.run, c.model, c.effort, c.move, c.shape, c.parent, c.other, c.repairs, c.to_beat_us,
         c.reserved_tokens, c.reserved_usd, c.prompt, c.started_at, n.call IS NOT NULL, n.estimated,
         h.input_tokens, h.cached_tokens, h.output_tokens, h.reasoning_tokens, h.usd,
         a.id, coalesce(a.family, p.family), a.idea, v.outcome, v.detail,
         (SELECT time_us FROM shape_results WHERE attempt = a.id AND shape = c.shape),
         EXISTS (SELECT 1 FROM dethronements WHERE attempt = a.id), r.command IN ('ask', 'episode'), h.unpriced,
         NOT h.open AND a.id IS NULL AND n.reply IS NULL AND h.input_tokens + h.output_tokens = 0,
         EXISTS (SELECT 1 FROM episodes WHERE call = c.id), (SELECT count(*) FROM tool_calls WHERE episode = c.id),
         (SELECT total(device_seconds) FROM tool_results WHERE episode = c.id)
  FROM calls c JOIN runs r ON r.id = c.run JOIN charges h ON h.call = c.id LEFT JOIN attempts p ON p.id = c.parent
  LEFT JOIN answers n ON n.call = c.id LEFT JOIN attempts a ON a.call = c.id LEFT JOIN verdicts v ON v.attempt = a.id )";

Exchange read_exchange(sql::Query& row) {
  Exchange exchange;
  Call& call = exchange.call;
  Turn& turn = call.turn;
  Usage& usage = exchange.answer.usage;
  row.read(call.id, call.run, call.model, call.effort);
  turn.move = parse_move(row.next<std::string>()).value_or(Move::refine);
  row.read(turn.shape, turn.parent, turn.other, turn.repairs, turn.to_beat, call.reserved.input, call.reserved.usd,
           exchange.group, exchange.started_at, exchange.answered, exchange.answer.estimated, usage.input, usage.cached,
           usage.output, usage.reasoning, usage.usd, exchange.attempt, exchange.lineage, exchange.idea,
           exchange.outcome, exchange.detail, exchange.time, exchange.dethroned, exchange.from_outside,
           usage.unpriced_calls, exchange.came_to_nothing, exchange.is_episode, exchange.tool_calls,
           exchange.device_time);
  return exchange;
}

}  // namespace

Exchange Ledger::exchange(CallId id) const {
  const std::lock_guard lock(connection_->mutex);
  sql::Query row(connection_->db, std::string(kExchanges) + "WHERE c.id = ?", id);
  if (!row.step()) throw UsageError("there is no prompt {}; `hone ask` prints one with its number", number(id));
  Exchange exchange = read_exchange(row);
  sql::Query texts(connection_->db,
                   "SELECT (SELECT text FROM texts WHERE id = system), (SELECT text FROM texts WHERE id = prompt), "
                   "(SELECT text FROM texts WHERE id = reply) FROM calls c LEFT JOIN answers ON call = c.id "
                   "WHERE c.id = ?",
                   id);
  texts.step();
  texts.read(exchange.call.prompt.system, exchange.call.prompt.user, exchange.answer.text);
  return exchange;
}

std::vector<Exchange> Ledger::exchanges(BenchId bench, std::optional<int64_t> last) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<Exchange> found;
  for (sql::Query row(connection_->db, std::string(kExchanges) + "WHERE +r.bench = ? ORDER BY c.id DESC LIMIT ?", bench,
                      last.value_or(-1));
       row.step();) {
    found.push_back(read_exchange(row));
  }
  std::ranges::reverse(found);
  return found;
}

std::vector<CallId> Ledger::unanswered(RunId run) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<CallId> ids;
  for (sql::Query row(connection_->db, "SELECT call FROM charges WHERE run = ? AND open", run); row.step();) {
    ids.push_back(row.next<CallId>());
  }
  return ids;
}

std::vector<Measurement> Ledger::measurements(BenchId bench, int64_t after) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<Measurement> found;
  for (sql::Query row(connection_->db,
                      "SELECT r.id, r.attempt, a.run, a.parent, a.family, a.source, a.proposer, a.call, "
                      "c.move IS 'simplify', r.shape, r.time_us, r.promoted, coalesce(r.speedup, 1) "
                      "FROM shape_results r NOT INDEXED JOIN attempts a ON a.id = r.attempt "
                      "JOIN verdicts v ON v.attempt = a.id LEFT JOIN calls c ON c.id = a.call "
                      "WHERE r.id > ? AND r.bench = ? AND outcome IN ('promoted', 'not_faster') "
                      "AND a.id NOT IN (SELECT attempt FROM dethronements) ORDER BY r.id",
                      after, bench);
       row.step();) {
    Measurement& result = found.emplace_back();
    row.read(result.id, result.attempt, result.run, result.parent, result.lineage, result.source, result.proposer,
             result.call, result.simplified, result.shape, result.time, result.promoted, result.speedup);
  }
  return found;
}

std::vector<AttemptId> Ledger::attempts_with(BenchId bench, const Candidate& candidate) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<AttemptId> ids;
  for (sql::Query row(connection_->db, "SELECT id FROM attempts WHERE bench = ? AND fingerprint = ? ORDER BY id", bench,
                      fingerprint(candidate));
       row.step();) {
    ids.push_back(row.next<AttemptId>());
  }
  return ids;
}

std::vector<Note> Ledger::notes(const std::string& problem) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<Note> found;
  for (sql::Query row(connection_->db,
                      "SELECT shape, text FROM notes WHERE problem = ?1 AND "
                      "id > (SELECT coalesce(max(id), 0) FROM notes WHERE problem = ?1 AND text = '') ORDER BY id",
                      problem);
       row.step();) {
    Note& note = found.emplace_back();
    row.read(note.shape, note.text);
  }
  return found;
}

std::optional<std::string> Ledger::counters(AttemptId attempt, const Shape& shape) const {
  const std::lock_guard lock(connection_->mutex);
  sql::Query row(connection_->db, "SELECT text FROM counters WHERE attempt = ? AND shape = ?", attempt, shape);
  return row.step() ? std::optional(row.next<std::string>()) : std::nullopt;
}

std::optional<Pulse> Ledger::pulse(RunId run) const {
  const std::lock_guard lock(connection_->mutex);
  sql::Query row(connection_->db, "SELECT seconds, doing, ended, updated_at FROM pulses WHERE run = ?", run);
  if (!row.step()) return std::nullopt;
  Pulse pulse;
  row.read(pulse.time, pulse.doing, pulse.ended, pulse.updated_at);
  return pulse;
}

}  // namespace hone
