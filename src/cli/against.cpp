#include "cli/against.h"

#include "cli/json_view.h"
#include "cli/terminal.h"
#include "leaderboard/comparison.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

bool ran(const Lineup& lineup) {
  return std::ranges::any_of(lineup.cases, [](const Showing& showing) { return showing.time.has_value(); });
}

Json lineup_json(const Lineup& lineup, const std::vector<Case>& cases) {
  const auto count = [](Micros time) { return time.count(); };
  Json list = Json::array();
  for (size_t i = 0; i < cases.size(); ++i) {
    const Showing& showing = lineup.cases[i];
    list.push_back({{"case", to_string(cases[i])},
                    {"us", json_or_null(showing.time, count)},
                    {"gate_use", showing.time ? Json(showing.gate_use) : Json()},
                    {"relative_error", json_or_null(showing.loss, std::identity())},
                    {"passed", showing.right()},
                    {"error", showing.error}});
  }
  return {{"name", lineup.name}, {"score_us", json_or_null(lineup.score(), count)}, {"cases", list}};
}

std::string lineups_text(const std::vector<Lineup>& lineups, const std::vector<Case>& cases) {
  std::vector<std::string> headings{"case"};
  std::vector<std::vector<std::string>> rows(cases.size() + 1, {"geometric mean"});
  std::ranges::transform(cases, rows.begin(), [](const Case& input) { return std::vector{to_string(input)}; });
  std::string errors;
  for (const Lineup& lineup : lineups) {
    const Lineup& own = lineups.front();
    const auto add = [&](size_t row, const Showing& shown, std::optional<Micros> ours, const std::string& use) {
      const std::optional<Micros>& time = shown.time;
      rows[row].insert(rows[row].end(), {time ? format_time(*time, false, shown.loss) : "failed", use});
      if (&lineup != &own) rows[row].push_back(time && ours ? fmt::format("{:.2f}x", *time / *ours) : "");
    };
    headings.insert(headings.end(), {">" + fs::path(lineup.name).filename().string(), ">gate use"});
    if (&lineup != &own) headings.emplace_back(">over hone");
    for (size_t i = 0; i < cases.size(); ++i) {
      const Showing& showing = lineup.cases[i];
      const std::string use = fmt::format("{}{:.2g}", showing.right() ? "" : "WRONG ", showing.gate_use);
      add(i, showing, own.cases[i].time, showing.time ? use : "");
      if (showing.time || (i > 0 && showing.error == lineup.cases[i - 1].error)) continue;
      errors += fmt::format("{} at {}: {}\n", lineup.name, to_string(cases[i]), clip(showing.error, 500));
    }
    add(cases.size(), {lineup.score()}, own.score(), "");
  }
  Table table(headings);
  for (const std::vector<std::string>& row : rows) table.add(row);
  return fmt::format("On {}, by the board's method:\n{}{}", lineups.front().device, table.text(), errors);
}

}  // namespace

int compare_with(Context& context, const std::vector<Route>& routes, const std::vector<std::string>& rivals) {
  std::ranges::for_each(rivals, check_contestant);
  Comparison comparison(context.problem(), context.accuracy(), routes);
  say("Timing hone's export");
  std::vector<Lineup> lineups{comparison.run_export()};
  if (!ran(lineups.front())) {
    throw Error("the export did not run ({}); --against needs a GPU and a Python with PyTorch, which HONE_PYTHON names",
                lineups.front().cases.front().error);
  }
  for (const std::string& rival : rivals) {
    say("Timing " + rival);
    lineups.push_back(comparison.run(rival));
  }

  const std::vector<Case>& cases = context.problem().benchmarks;
  if (context.json()) {
    Json list = Json::array();
    for (const Lineup& lineup : lineups) list.push_back(lineup_json(lineup, cases));
    print_json({{"device", lineups.front().device}, {"accuracy", context.accuracy()}, {"contestants", list}});
  } else {
    print(lineups_text(lineups, cases));
  }
  return std::ranges::all_of(lineups.front().cases, &Showing::right) && std::ranges::all_of(lineups, ran) ? 0 : 1;
}

}  // namespace hone::cli
