#include "cli/comparison_view.h"

#include "cli/json_view.h"
#include "cli/terminal.h"
#include "export/comparison.h"
#include "support/text.h"

namespace hone::cli {
namespace {

Json timings_json(const ImplementationTimings& timings, const std::vector<Case>& cases) {
  const auto count = [](Micros time) { return time.count(); };
  Json list = Json::array();
  for (size_t i = 0; i < cases.size(); ++i) {
    const CaseTiming& timed = timings.cases[i];
    list.push_back({{"case", to_string(cases[i])},
                    {"us", json_or_null(timed.time, count)},
                    {"gate_use", timed.time ? Json(timed.gate_use) : Json()},
                    {"relative_error", json_or_null(timed.loss, std::identity())},
                    {"passed", timed.right()},
                    {"error", timed.error}});
  }
  return {{"name", timings.name}, {"score_us", json_or_null(timings.score(), count)}, {"cases", list}};
}

std::string comparison_text(const std::vector<ImplementationTimings>& all, const std::vector<Case>& cases) {
  std::vector<std::string> headings{"case"};
  std::vector<std::vector<std::string>> rows(cases.size() + 1, {"geometric mean"});
  std::ranges::transform(cases, rows.begin(), [](const Case& input) { return std::vector{to_string(input)}; });
  std::string errors;
  for (const ImplementationTimings& timings : all) {
    const ImplementationTimings& own = all.front();
    const auto add = [&](size_t row, const CaseTiming& shown, std::optional<Micros> ours, const std::string& use) {
      const std::optional<Micros>& time = shown.time;
      rows[row].insert(rows[row].end(), {time ? format_time(*time, false, shown.loss) : "failed", use});
      if (&timings != &own) rows[row].push_back(time && ours ? fmt::format("{:.2f}x", *time / *ours) : "");
    };
    headings.insert(headings.end(), {">" + fs::path(timings.name).filename().string(), ">gate use"});
    if (&timings != &own) headings.emplace_back(">over hone");
    for (size_t i = 0; i < cases.size(); ++i) {
      const CaseTiming& timed = timings.cases[i];
      const std::string use = fmt::format("{}{:.2g}", timed.right() ? "" : "WRONG ", timed.gate_use);
      add(i, timed, own.cases[i].time, timed.time ? use : "");
      if (timed.time || (i > 0 && timed.error == timings.cases[i - 1].error)) continue;
      errors += fmt::format("{} at {}: {}\n", timings.name, to_string(cases[i]), clip(timed.error, 500));
    }
    add(cases.size(), {timings.score()}, own.score(), "");
  }
  Table table(headings);
  for (const std::vector<std::string>& row : rows) table.add(row);
  return fmt::format("On {}, by the board's method:\n{}{}", all.front().device, table.text(), errors);
}

}  // namespace

void print_comparison(Context& context, const std::vector<ImplementationTimings>& all) {
  const std::vector<Case>& cases = context.problem().benchmarks;
  if (context.json()) {
    Json list = Json::array();
    for (const ImplementationTimings& timings : all) list.push_back(timings_json(timings, cases));
    print_json({{"device", all.front().device}, {"accuracy", context.accuracy()}, {"contestants", list}});
  } else {
    print(comparison_text(all, cases));
  }
}

}  // namespace hone::cli
