#include "commands/stats.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "support/text.h"

namespace hone::cli {
namespace {

Json rate_json(const Rate& rate) {
  return {{"count", rate.count}, {"rate", rate.share}, {"low", rate.low}, {"high", rate.high}};
}

// Nothing where a part of the cost is unknown, or there was none.
std::optional<double> percent_per_usd(const Yield& yield) {
  if (yield.usage.usd <= 0 || yield.usage.unpriced_calls > 0) return std::nullopt;
  return 100 * yield.gain / yield.usage.usd;
}

Json yield_json(const Yield& yield) {
  return {{"model", yield.model},
          {"effort", yield.effort},
          {"move", yield.move},
          {"kind", yield.kind},
          {"calls", yield.calls},
          {"tool_calls", yield.tool_calls},
          {"tool_gpu_seconds", yield.device_time.count()},
          {"judged", yield.judged},
          {"correct", rate_json(yield.correct)},
          {"promoted", rate_json(yield.promoted)},
          {"gain", std::exp(yield.gain)},
          {"tokens", usage_json(yield.usage)},
          {"usd", yield.usage.usd},
          {"unpriced_calls", yield.usage.unpriced_calls},
          {"gain_percent_per_usd", json_or_null(percent_per_usd(yield), std::identity())}};
}

Json yields_json(const std::vector<Yield>& all) {
  Json rows = Json::array();
  for (const Yield& yield : all) rows.push_back(yield_json(yield));
  return rows;
}

std::string yields_text(const std::string& heading, const std::vector<Yield>& all, bool names_effort) {
  if (all.empty()) return "";
  Table table({heading, ">calls", ">correct (95%)", ">promoted (95%)", ">gain", ">tokens", ">cost", ">gain per $"});
  for (const Yield& yield : all) {
    const auto rate = [&](const Rate& part) {
      return yield.judged == 0
                 ? "-"
                 : fmt::format("{:.0f}% ({:.0f}-{:.0f})", 100 * part.share, 100 * part.low, 100 * part.high);
    };
    std::vector<std::string> names{yield.model, names_effort && yield.effort.empty() ? "(default)" : yield.effort,
                                   yield.move, yield.kind};
    std::erase(names, "");
    const std::optional<double> percent = percent_per_usd(yield);
    table.add({join(names, " "), std::to_string(yield.calls), rate(yield.correct), rate(yield.promoted),
               fmt::format("{:.3f}x", std::exp(yield.gain)),
               yield.usage.tokens() > 0 ? std::to_string(yield.usage.tokens()) : "-", format_cost(yield.usage),
               percent ? fmt::format("{:.2f}%", *percent) : "-"});
  }
  return table.text() + "\n";
}

// Nothing until there has been an episode to compare with.
std::string kinds_text(const std::vector<Yield>& all) {
  return std::ranges::count(all, "episode", &Yield::kind) > 0 ? yields_text("model and kind of turn", all, false) : "";
}

class StatsCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Tell how often each model, effort, move and kind of turn was right and won, and at what cost",
                   "hone stats --run 3");
    flags.option("--run", run_, "Only this run's calls");
  }

  int run(Context& context) override {
    const auto [emulated, by_model, by_effort, by_move, by_kind] =
        stats(context, {run_ ? std::optional(RunId{parse_id(*run_, "a run")}) : std::nullopt});
    const std::string text = yields_text("model", by_model, false) + yields_text("model and effort", by_effort, true) +
                             yields_text("move", by_move, false) + kinds_text(by_kind);
    if (context.json()) {
      print_json({{"emulated", emulated},
                  {"by_model", yields_json(by_model)},
                  {"by_effort", yields_json(by_effort)},
                  {"by_move", yields_json(by_move)},
                  {"by_kind", yields_json(by_kind)}});
    } else if (text.empty()) {
      say("No model has answered yet; `hone run --model PROVIDER/NAME` asks one.");
    } else {
      print(text + (emulated ? "These gains are emulated.\n" : ""));
    }
    return 0;
  }

 private:
  std::optional<std::string> run_;
};

}  // namespace

std::unique_ptr<Command> stats_command() { return std::make_unique<StatsCommand>(); }

}  // namespace hone::cli
