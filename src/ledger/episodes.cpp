// The rounds, calls and results of episodes, and their lessons.
#include "ledger/columns.h"
#include "ledger/transact.h"

namespace hone {
namespace {

int64_t store_request(SQLite::Database& db, CallId episode, const Usage& reserved) {
  const auto round = sql::value_of<int64_t>(db, "SELECT count(*) + 1 FROM rounds WHERE episode = ?", episode);
  sql::execute(db, "INSERT INTO rounds (episode, number, reserved_tokens, reserved_usd) VALUES (?, ?, ?, ?)", episode,
               round, reserved.tokens(), reserved.usd);
  return round;
}

int64_t store_round(SQLite::Database& db, CallId episode, const Round& round) {
  const auto open = sql::value_of<std::optional<int64_t>>(
      db, "SELECT max(round) FROM round_charges WHERE episode = ? AND open", episode);
  const int64_t index = open ? *open : store_request(db, episode, {});
  const Usage& usage = round.usage;
  sql::execute(db,
               "INSERT INTO messages (episode, round, text, native, remark, failure, input_tokens, cached_tokens, "
               "output_tokens, reasoning_tokens, usd, estimated, unpriced) "
               "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
               episode, index, sql::store_text(db, round.text), sql::store_text(db, round.native), round.remark,
               round.failure, usage.input, usage.cached, usage.output, usage.reasoning, usage.usd, round.estimated,
               usage.unpriced_calls);
  for (const ToolCall& call : round.calls) {
    sql::execute(db,
                 "INSERT INTO tool_calls VALUES (?1, (SELECT count(*) + 1 FROM tool_calls WHERE episode = ?1), "
                 "?2, ?3, ?4, ?5)",
                 episode, index, call.id, call.name, sql::store_text(db, call.arguments));
  }
  return index;
}

void read_cost(sql::Query& row, Usage& usage, bool& estimated) {
  row.read(usage.input, usage.cached, usage.output, usage.reasoning, usage.usd, estimated, usage.unpriced_calls);
}

std::vector<Round> read_messages(SQLite::Database& db, CallId episode) {
  std::vector<Round> rounds;
  for (sql::Query row(db,
                      "SELECT (SELECT text FROM texts WHERE id = m.text), (SELECT text FROM texts WHERE id = native), "
                      "remark, failure, input_tokens, cached_tokens, output_tokens, reasoning_tokens, usd, estimated, "
                      "unpriced FROM messages m WHERE episode = ? ORDER BY round",
                      episode);
       row.step();) {
    Round& round = rounds.emplace_back();
    row.read(round.text, round.native, round.remark, round.failure);
    read_cost(row, round.usage, round.estimated);
  }
  return rounds;
}

void read_tool_calls(SQLite::Database& db, Episode& episode, bool with_kernels) {
  // Another process may have added a round since the messages were read.
  for (sql::Query row(db,
                      "SELECT round, c.id, name, (SELECT text FROM texts WHERE id = arguments), effect, "
                      "(SELECT text FROM texts WHERE id = r.text), summary, time_us, seconds, device_seconds, knobs, "
                      "headers, (SELECT text FROM texts WHERE id = source AND ?3) "
                      "FROM tool_calls c LEFT JOIN tool_results r USING (episode, number) "
                      "WHERE episode = ?1 AND round <= ?2 ORDER BY number",
                      episode.id, episode.rounds.size(), with_kernels);
       row.step();) {
    Round& round = episode.rounds.at(row.next<size_t>() - 1);
    ToolCall& call = round.calls.emplace_back();
    row.read(call.id, call.name, call.arguments);
    const std::optional<ToolResult::Effect> effect = parse_effect(row.next<std::string>());
    if (!effect) continue;
    ToolResult& result = round.results.emplace_back(ToolResult{*effect});
    std::optional<std::string> knobs, headers;
    row.read(result.text, result.summary, result.time, result.duration, result.device_time, knobs, headers);
    if (knobs && with_kernels)
      result.kernel = {row.next<std::string>(), sql::knobs_from(*knobs), sql::read_headers(db, headers)};
  }
}

}  // namespace

void Ledger::add_episode(const Episode& episode) {
  sql::transact(*connection_, [&](SQLite::Database& db) {
    sql::execute(db, "INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?)", episode.id, episode.api,
                 sql::store_text(db, sql::to_column(episode.tools)), episode.limits.calls, episode.limits.usd,
                 episode.limits.device_time);
    for (const Round& round : episode.rounds) store_round(db, episode.id, round);
    return true;
  });
}

void Ledger::add_request(CallId episode, const Usage& reserved) {
  sql::transact(*connection_, [&](SQLite::Database& db) { return store_request(db, episode, reserved); });
}

void Ledger::add_round(CallId episode, const Round& round) {
  sql::transact(*connection_, [&](SQLite::Database& db) { return store_round(db, episode, round); });
}

void Ledger::add_result(CallId episode, int call, const ToolResult& result) {
  const Candidate kernel = result.kernel.value_or(Candidate());
  sql::transact(*connection_, [&](SQLite::Database& db) {
    return sql::execute(db,
                        "INSERT INTO tool_results (episode, number, effect, text, summary, source, headers, knobs, "
                        "time_us, seconds, device_seconds) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        episode, call, to_string(result.effect), sql::store_text(db, result.text), result.summary,
                        sql::store_text(db, kernel.source), sql::store_headers(db, kernel.headers),
                        result.kernel ? std::optional(sql::to_column(kernel.knobs)) : std::nullopt, result.time,
                        result.duration, result.device_time);
  });
}

void Ledger::end_episode(CallId episode, const EpisodeEnding& ending) {
  sql::transact(*connection_, [&](SQLite::Database& db) {
    return sql::execute(db, "INSERT OR IGNORE INTO episode_endings VALUES (?, ?, ?)", episode, ending.reason,
                        ending.if_unchanged);
  });
}

std::optional<Episode> Ledger::episode(CallId id, bool with_kernels) const {
  const std::lock_guard lock(connection_->mutex);
  SQLite::Database& db = connection_->db;
  sql::Query row(db,
                 "SELECT api, (SELECT text FROM texts WHERE id = tools), most_calls, most_usd, most_device_seconds, "
                 "reason, if_unchanged FROM episodes LEFT JOIN episode_endings ON episode = call WHERE call = ?",
                 id);
  if (!row.step()) return std::nullopt;
  Episode episode{id, row.next<std::string>(), sql::tools_from(row.next<std::string>())};
  row.read(episode.limits.calls, episode.limits.usd, episode.limits.device_time);
  if (const auto reason = row.next<std::optional<std::string>>()) episode.ending = {*reason, row.next<Outcome>()};
  episode.rounds = read_messages(db, id);
  read_tool_calls(db, episode, with_kernels);
  return episode;
}

std::vector<CallId> Ledger::open_episodes() const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<CallId> ids;
  for (sql::Query row(connection_->db,
                      "SELECT e.call FROM episodes e LEFT JOIN attempts a ON a.call = e.call "
                      "WHERE NOT EXISTS (SELECT 1 FROM verdicts WHERE attempt = a.id) ORDER BY e.call");
       row.step();) {
    ids.push_back(row.next<CallId>());
  }
  return ids;
}

std::optional<Usage> Ledger::open_request(CallId episode) const {
  const std::lock_guard lock(connection_->mutex);
  sql::Query row(connection_->db, "SELECT input_tokens, usd FROM round_charges WHERE episode = ? AND open", episode);
  if (!row.step()) return std::nullopt;
  Usage reserved;
  row.read(reserved.input, reserved.usd);
  return reserved;
}

std::vector<Answer> Ledger::round_costs(CallId episode) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<Answer> costs;
  for (sql::Query row(connection_->db,
                      "SELECT input_tokens, cached_tokens, output_tokens, reasoning_tokens, usd, estimated, unpriced "
                      "FROM messages WHERE episode = ? ORDER BY round",
                      episode);
       row.step();) {
    Answer& answer = costs.emplace_back();
    read_cost(row, answer.usage, answer.estimated);
  }
  return costs;
}

void Ledger::add_lesson(const Lesson& lesson) {
  sql::transact(*connection_, [&](SQLite::Database& db) {
    return sql::execute(db, "INSERT OR IGNORE INTO lessons VALUES (NULL, ?, ?, ?)", lesson.episode, lesson.text,
                        lesson.evidence);
  });
}

void Ledger::forget_lesson(int64_t id) {
  sql::transact(*connection_, [&](SQLite::Database& db) {
    if (!sql::Query(db, "SELECT 1 FROM lessons WHERE id = ?", id).step())
      throw UsageError("there is no lesson {}; `hone lessons` lists them", id);
    return sql::execute(db, "INSERT OR IGNORE INTO forgotten_lessons VALUES (?)", id);
  });
}

std::vector<Lesson> Ledger::lessons() const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<Lesson> found;
  for (sql::Query row(connection_->db,
                      "SELECT l.id, episode, text, evidence, problem, device, model, shape, emulated FROM lessons l "
                      "JOIN calls c ON c.id = episode JOIN runs r ON r.id = c.run JOIN benches b ON b.id = r.bench "
                      "WHERE l.id NOT IN (SELECT lesson FROM forgotten_lessons) ORDER BY l.id DESC");
       row.step();) {
    Lesson& lesson = found.emplace_back();
    row.read(lesson.id, lesson.episode, lesson.text, lesson.evidence, lesson.problem, lesson.device, lesson.model,
             lesson.shape, lesson.emulated);
  }
  return found;
}

}  // namespace hone
