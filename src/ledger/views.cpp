#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "ledger/ledger.h"
#include "ledger/sql.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kOwnResult = "FROM shape_results WHERE attempt = a.id AND (a.shape IS NULL OR shape = a.shape)";

std::string sort_key(Search::Order order) {
  const std::array<std::string, 6> keys{"a.id",
                                        "outcome",
                                        "proposer",
                                        fmt::format("(SELECT min(time_us) {})", kOwnResult),
                                        fmt::format("(SELECT max(speedup) {})", kOwnResult),
                                        "(SELECT usd FROM answers WHERE call = a.call)"};
  return keys.at(static_cast<size_t>(order));
}

}  // namespace

// One scan gives the matches and their keys, and only a page of them is put in order.
Found Ledger::search(const Search& wanted) const {
  const std::lock_guard lock(connection_->mutex);
  const bool by_text = wanted.order == Search::Order::outcome || wanted.order == Search::Order::proposer;
  std::vector<std::tuple<bool, double, std::string, int64_t>> rows;
  for (sql::Query row(
           connection_->db,
           fmt::format(
               "SELECT a.id, v.attempt IS NULL, run, {} FROM attempts a LEFT JOIN verdicts v ON v.attempt = a.id "
               "WHERE (?1 IS NULL OR bench = ?1) AND (?2 IS NULL OR run = ?2) AND {} "
               "AND (?4 IS NULL OR shape = ?4 OR (shape IS NULL OR outcome = 'promoted') AND EXISTS "
               "(SELECT 1 FROM shape_results WHERE attempt = a.id AND +shape = ?4)) "
               "AND (?5 IS NULL OR coalesce(outcome, 'interrupted') = ?5) "
               "AND (?6 IS NULL OR proposer = ?6 OR (SELECT model FROM calls WHERE id = a.call) = ?6) "
               "AND (?7 IS NULL OR idea LIKE ?7 ESCAPE '!' OR detail LIKE ?7 ESCAPE '!')",
               sort_key(wanted.order), wanted.parent ? "parent = ?3" : "?3 IS NULL"),
           wanted.bench, wanted.run, wanted.parent, wanted.shape,
           wanted.outcome ? std::optional(to_string(*wanted.outcome)) : std::nullopt, wanted.proposer,
           wanted.text
               ? std::optional(
                     "%" + replace_all(replace_all(replace_all(*wanted.text, "!", "!!"), "%", "!%"), "_", "!_") + "%")
               : std::nullopt);
       row.step();) {
    const auto id = row.next<int64_t>();
    const bool open = row.next<bool>();
    if (const auto run = row.next<RunId>(); open && is_live(run)) continue;
    const std::string text = by_text ? row.next<std::string>() : "";
    const std::optional<double> key = by_text ? 0 : row.next<std::optional<double>>();
    rows.emplace_back(key.has_value() == wanted.descending, key.value_or(0), text, id);  // those without a key go last
  }
  Found found{std::ssize(rows)};
  const int64_t first = std::min(wanted.offset, found.total);
  const int64_t end = wanted.limit < 0 ? found.total : first + std::min(wanted.limit, found.total - first);
  const auto before = [&](const auto& a, const auto& b) { return wanted.descending ? b < a : a < b; };
  std::ranges::nth_element(rows, rows.begin() + end, before);
  std::sort(rows.begin(), rows.begin() + end, before);
  for (auto row = rows.begin() + first; row != rows.begin() + end; ++row)
    found.ids.push_back(AttemptId{std::get<3>(*row)});
  return found;
}

std::vector<Standing> Ledger::standings(const std::vector<AttemptId>& ids) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<Standing> found;
  for (sql::Query row(
           connection_->db,
           fmt::format("SELECT (SELECT count(*) FROM attempts WHERE parent = a.id), {}, {}, (SELECT max(error) {}) "
                       "FROM json_each(?) j CROSS JOIN attempts a ON a.id = j.value",
                       sort_key(Search::Order::time), sort_key(Search::Order::speedup), kOwnResult),
           sql::id_list(ids));
       row.step();) {
    Standing& standing = found.emplace_back();
    row.read(standing.children, standing.time, standing.speedup, standing.error);
  }
  return found;
}

std::vector<AttemptId> Ledger::trunk(BenchId bench, int64_t limit) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<AttemptId> ids;
  for (sql::Query row(connection_->db,
                      "WITH RECURSIVE line (id) AS (SELECT attempt FROM shape_results INDEXED BY promotions "
                      "WHERE bench = ?1 AND promoted UNION SELECT parent FROM attempts JOIN line USING (id) "
                      "WHERE parent IS NOT NULL) SELECT id FROM line ORDER BY id DESC LIMIT ?2",
                      bench, limit);
       row.step();) {
    ids.push_back(row.next<AttemptId>());
  }
  std::ranges::reverse(ids);
  return ids;
}

Tally Ledger::tally(BenchId bench) const {
  const std::lock_guard lock(connection_->mutex);
  SQLite::Database& db = connection_->db;
  Tally tally;
  std::multimap<AttemptId, size_t> promoted;
  for (sql::Query row(db,
                      "SELECT attempt, proposer, idea, r.shape, time_us, speedup, error FROM shape_results r INDEXED "
                      "BY promotions "
                      "JOIN attempts a ON a.id = attempt WHERE r.bench = ? AND promoted "
                      "AND attempt NOT IN (SELECT attempt FROM dethronements) ORDER BY r.id",
                      bench);
       row.step();) {
    Promotion& step = tally.promotions.emplace_back();
    row.read(step.at.attempt, step.proposer, step.idea, step.shape, step.time, step.speedup, step.error);
    promoted.emplace(step.at.attempt, tally.promotions.size() - 1);
  }

  Milestone& now = tally.end;
  std::map<RunId, Seconds> run_times;
  for (sql::Query row(db,
                      "SELECT a.id, run, run_seconds, outcome, usd FROM attempts a NOT INDEXED CROSS JOIN verdicts ON "
                      "attempt = a.id "
                      "LEFT JOIN answers n ON n.call = a.call WHERE bench = ? ORDER BY a.id",
                      bench);
       row.step();) {
    row.read(now.attempt);
    Seconds& before = run_times[row.next<RunId>()];
    const Seconds after = std::max(before, row.next<Seconds>());
    now.time += after - std::exchange(before, after);
    ++now.attempts;
    ++tally.outcomes[row.next<std::string>()];
    now.usd += row.next<double>();
    for (auto [step, end] = promoted.equal_range(now.attempt); step != end; ++step)
      tally.promotions[step->second].at = now;
  }

  std::map<std::string, ModelSpend> models;
  for (sql::Query row(db,
                      "SELECT model, input_tokens, cached_tokens, output_tokens, reasoning_tokens, usd, unpriced "
                      "FROM charges WHERE NOT open AND +run IN (SELECT id FROM runs WHERE bench = ?)",
                      bench);
       row.step();) {
    ModelSpend& spend = models[row.next<std::string>()];
    Usage usage;
    row.read(usage.input, usage.cached, usage.output, usage.reasoning, usage.usd, usage.unpriced_calls);
    spend.usage += usage;
    ++spend.calls;
  }
  for (const auto& [name, spend] : models) tally.models.push_back({name, spend.calls, spend.usage});
  return tally;
}

std::vector<BenchId> Ledger::bench_ids() const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<BenchId> ids;
  for (sql::Query row(connection_->db, "SELECT bench FROM runs GROUP BY bench ORDER BY max(id) DESC"); row.step();) {
    ids.push_back(row.next<BenchId>());
  }
  return ids;
}

std::vector<RunId> Ledger::latest_loops(int64_t count) const {
  const std::lock_guard lock(connection_->mutex);
  std::vector<RunId> ids;
  for (sql::Query row(connection_->db, "SELECT id FROM runs WHERE command = 'run' ORDER BY id DESC LIMIT ?", count);
       row.step();) {
    ids.push_back(row.next<RunId>());
  }
  return ids;
}

int64_t Ledger::revision() const {
  const std::lock_guard lock(connection_->mutex);
  return sql::value_of<int64_t>(connection_->db,
                                "SELECT (SELECT count(*) FROM verdicts) + (SELECT count(*) FROM runs) + "
                                "(SELECT count(*) FROM submission_events) + (SELECT count(*) FROM dethronements)");
}

}  // namespace hone
