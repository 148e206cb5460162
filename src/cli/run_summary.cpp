#include "cli/run_summary.h"

#include <fmt/format.h>

#include "cli/json_view.h"
#include "cli/terminal.h"
#include "cli/text_view.h"
#include "support/text.h"

namespace hone::cli {
namespace {

std::map<std::string, int> by_name(const std::map<Outcome, int>& outcomes) {
  std::map<std::string, int> counts;
  for (const auto& [outcome, count] : outcomes) counts[to_string(outcome)] = count;
  return counts;
}

Json races_json(const std::vector<RaceSummary>& races) {
  Json list = Json::array();
  for (const auto& [attempt, shape, rival, speedup, idea] : races) {
    list.push_back({{"id", number(attempt)},
                    {"shape", to_string(shape)},
                    {"rival", number(rival)},
                    {"speedup", speedup.estimate},
                    {"low", speedup.low},
                    {"high", speedup.high},
                    {"idea", idea}});
  }
  return list;
}

Json run_json(const RunResult& result) {
  const Usage& usage = result.spend.usage;
  Json out{{"run", number(result.run)},
           {"ending", result.ending.reason},
           {"attempts", result.spend.attempts},
           {"seconds", result.spend.time.count()},
           {"outcomes", by_name(result.outcomes)},
           {"tokens", usage_json(usage)},
           {"usd", usage.usd},
           {"unpriced_calls", usage.unpriced_calls},
           {"gain", result.gain ? Json(*result.gain) : Json()},
           {"wins", races_json(result.review.wins)},
           {"near_misses", races_json(result.review.near_misses)}};
  out.update(champions_json(result.bench, result.champions));
  return out;
}

std::string outcome_text(const RunResult& result) {
  const Spend& spend = result.spend;
  std::vector<std::string> counts;
  for (const auto& [outcome, count] : by_name(result.outcomes)) counts.push_back(fmt::format("{} {}", count, outcome));
  return fmt::format("Run {} ended after {}: {}.\n{} attempts{}{}; {} tokens, {}\n\n{}", number(result.run),
                     format_duration(spend.time), result.ending.reason, spend.attempts, counts.empty() ? "" : ": ",
                     join(counts, ", "), spend.usage.tokens(), format_cost(spend.usage),
                     champions_text(result.bench, result.champions));
}

std::string races_text(const std::string& heading, const std::vector<RaceSummary>& races) {
  if (races.empty()) return "";
  Table table({heading, "shape", ">speedup", "interval", "against", "idea"});
  for (const auto& [attempt, shape, rival, speedup, idea] : races) {
    table.add({fmt::format("#{}", number(attempt)), to_string(shape), fmt::format("{:.3f}x", speedup.estimate),
               fmt::format("{:.3f} to {:.3f}", speedup.low, speedup.high), fmt::format("#{}", number(rival)),
               clip(idea, 80)});
  }
  return "\n" + table.text();
}

std::string suggestions_text(const Context& context, const RunReview& review) {
  std::string text;
  if (const std::optional<Prospect>& prospect = review.prospect) {
    text += fmt::format("- {} has the most room: it takes {:.1f} times its floor", to_string(prospect->shape),
                        prospect->above_floor);
    if (!prospect->slowest_step.empty())
      text += fmt::format(", {:.0f}% of that in {}", 100 * prospect->step_share, prospect->slowest_step);
    text += fmt::format(". See {}\n", context.command_line(fmt::format("show {}", number(prospect->champion)), false));
  }
  if (!review.near_misses.empty()) {
    const RaceSummary& miss = review.near_misses.front();
    text +=
        fmt::format("- #{} came close, and may win with another idea beside it. See {}\n", number(miss.attempt),
                    context.command_line(fmt::format("diff {} {}", number(miss.rival), number(miss.attempt)), false));
  } else if (!review.wins.empty()) {
    const RaceSummary& win = review.wins.front();
    text += fmt::format("- #{} gained the most, and more of the same may too. See {}\n", number(win.attempt),
                        context.command_line(fmt::format("diff {} {}", number(win.rival), number(win.attempt)), false));
  }
  return text.empty() ? "" : "\nWhat to try next (`hone note` passes an idea to the models):\n" + text;
}

}  // namespace

void print_profiled_summary(const Context& context, const std::vector<RunResult>& results) {
  Json runs = Json::array();
  std::ranges::transform(results, std::back_inserter(runs), run_json);
  if (context.json()) return print_json({{"runs", runs}});
  for (const RunResult& result : results) print("\n" + bench_line(result.bench) + "\n" + outcome_text(result));
  print("\nNext: " + context.command_line("export --profiled --package my_ops", false) + "\n");
}

void print_summary(const Context& context, const RunResult& result) {
  if (context.json()) return print_json(run_json(result));
  const Bench& bench = result.bench;
  print("\n" + outcome_text(result));
  if (result.first_score && result.gain) {
    print(fmt::format("gain: {:.2f}x in paired races, from {}\n", *result.gain,
                      format_time(*result.first_score, bench.emulated)));
  }
  print(races_text("win", result.review.wins) + races_text("near miss", result.review.near_misses) +
        suggestions_text(context, result.review));
  if (bench.emulated) print("\n" + emulation_notice(result.missing_gpu));
  if (context.settings().models.empty()) {
    print("To add a model, pass `--model anthropic/NAME` or fill in `models` in config.yaml; see docs/models.md.\n");
  }
  const std::string next = bench.emulated ? "history" : "export -o submission.py";
  print("\nTo browse it: " + context.command_line("serve", false) +
        "\nNext: " + context.command_line(result.ending.failed ? "run --resume" : next) + "\n");
}

}  // namespace hone::cli
