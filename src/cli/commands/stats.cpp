#include <cmath>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "search/yield.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

Json rate_json(const Rate& rate) {
  return {{"count", rate.count}, {"rate", rate.share}, {"low", rate.low}, {"high", rate.high}};
}

Json yield_json(const Yield& yield) {
  return {{"model", yield.model},
          {"effort", yield.effort},
          {"move", yield.move},
          {"calls", yield.calls},
          {"judged", yield.judged},
          {"correct", rate_json(yield.correct)},
          {"promoted", rate_json(yield.promoted)},
          {"gain", std::exp(yield.gain)},
          {"tokens", usage_json(yield.usage)},
          {"usd", yield.usage.usd},
          {"gain_percent_per_usd", yield.usage.usd > 0 ? Json(100 * yield.gain / yield.usage.usd) : Json()}};
}

std::string yields_text(const std::string& heading, const std::vector<Yield>& all) {
  Table table({heading, ">calls", ">correct (95%)", ">promoted (95%)", ">gain", ">tokens", ">cost", ">gain per $"});
  for (const Yield& yield : all) {
    const auto rate = [&](const Rate& part) {
      return yield.judged == 0
                 ? "-"
                 : fmt::format("{:.0f}% ({:.0f}-{:.0f})", 100 * part.share, 100 * part.low, 100 * part.high);
    };
    std::vector<std::string> names{yield.model, yield.effort, yield.move};
    std::erase(names, "");
    table.add({names.empty() ? "default" : join(names, " "), std::to_string(yield.calls), rate(yield.correct),
               rate(yield.promoted), fmt::format("{:.3f}x", std::exp(yield.gain)), std::to_string(yield.usage.tokens()),
               fmt::format("${:.2f}", yield.usage.usd),
               yield.usage.usd > 0 ? fmt::format("{:.2f}%", 100 * yield.gain / yield.usage.usd) : "-"});
  }
  return table.text() + "\n";
}

class StatsCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Tell how often each model, effort and move was right and won, and at what cost",
                   "hone stats --run 3");
    flags.option("--run", run_, "Only this run's calls");
  }

  int run(Context& context) override {
    const Ledger ledger(context.runs(), Ledger::Access::read);
    const std::optional<Run> run = run_ ? std::optional(ledger.run(RunId{parse_id(*run_, "a run")})) : std::nullopt;
    std::vector<Bench> benches = run ? std::vector{ledger.bench(run->bench)} : ledger.benches(context.problem().name);
    // Emulated gains are never added to a GPU's.
    if (std::ranges::count(benches, false, &Bench::emulated) > 0) std::erase_if(benches, std::mem_fn(&Bench::emulated));
    const bool emulated = !benches.empty() && benches.front().emulated;

    Json out{{"emulated", emulated}};
    std::string text;
    for (const auto& [name, division] :
         std::vector<std::pair<std::string, Division>>{{"model", {.by_model = true}},
                                                       {"effort", {.by_model = true, .by_effort = true}},
                                                       {"move", {.by_move = true}}}) {
      const std::vector<Yield> all = yields(ledger, benches, division, run ? std::optional(run->id) : std::nullopt);
      Json& rows = out["by_" + name] = Json::array();
      for (const Yield& yield : all) rows.push_back(yield_json(yield));
      if (!all.empty()) text += yields_text(name, all);
    }
    if (context.json()) {
      print_json(out);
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
