#include "cli/text_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/terminal.h"
#include "support/text.h"

namespace hone::cli {
namespace {

std::string shapes_table(const Verdict& verdict, bool emulated) {
  Table table({"shape", ">time", ">speedup", "interval", "against", ">clock", ""});
  for (const ShapeResult& result : verdict.shapes) {
    const std::optional<Speedup>& s = result.speedup;
    table.add({to_string(result.shape), format_time(result.time, emulated, result.error),
               s ? fmt::format("{:.3f}x", s->estimate) : "-",
               s ? fmt::format("{:.3f} to {:.3f}, {} pairs", s->low, s->high, s->pairs) : "-",
               result.rival ? fmt::format("#{}", number(*result.rival)) : "-",
               result.clock_mhz > 0 ? fmt::format("{} MHz", result.clock_mhz) : "-",
               result.promoted ? "promoted" : ""});
  }
  return table.text();
}

std::string cases_table(const Verdict& verdict, bool emulated) {
  Table table({"case", ">time", ">spread", ">gate use"});
  const CaseResult& worst = *std::ranges::max_element(verdict.cases, {}, &CaseResult::gate_use);
  for (const CaseResult& result : verdict.cases) {
    const std::optional<Timing>& t = result.timing;
    if (!t) continue;
    table.add({to_string(result.input), format_time(t->median, emulated, t->error),
               fmt::format("{:.1f}%", 100 * (t->high - t->low) / t->median), fmt::format("{:.2g}", result.gate_use())});
  }
  return (verdict.shapes.empty() ? "" : table.text()) +
         fmt::format("{} cases checked; the highest gate use is {:.2g}, on {}\n", verdict.cases.size(),
                     worst.gate_use(), to_string(worst.input));
}

std::string steps_table(const ShapeResult& result, bool emulated) {
  Table table({"steps at " + to_string(result.shape), ">calls", ">total", ">each"});
  for (const StepTime& step : result.steps) {
    table.add({step.name, std::to_string(step.calls), format_time(step.total, emulated),
               format_time(step.total / step.calls, emulated)});
  }
  return table.text();
}

std::string kernels_table(const Verdict& verdict) {
  Table table({"kernel", ">registers", ">spilled bytes", ">stack bytes", ">static shared"});
  for (const KernelUsage& kernel : verdict.kernels) {
    table.add({kernel.name, std::to_string(kernel.registers), std::to_string(kernel.spill_bytes),
               std::to_string(kernel.stack_bytes), std::to_string(kernel.shared_bytes)});
  }
  return table.text();
}

std::string baselines_text(const Bench& bench, const std::vector<Champion>& champions) {
  std::string text;
  for (const BenchShape& entry : bench.shapes) {
    if (entry.baselines.empty()) continue;
    const Champion* champion = champion_of(champions, entry.shape);
    std::vector<std::string> ratios;
    for (const auto& [name, time] : champion != nullptr ? entry.baselines : Baselines()) {
      ratios.push_back(champion->time > time ? fmt::format("{:.2f} times SLOWER than {}", champion->time / time, name)
                                             : fmt::format("{:.2f} times as fast as {}", time / champion->time, name));
    }
    text += fmt::format("At {}, {}.{}\n", to_string(entry.shape), describe_baselines(entry.baselines),
                        ratios.empty() ? "" : " The champion is " + join(ratios, ", and ") + ".");
  }
  return text.empty() ? "" : "\n" + text;
}

}  // namespace

std::string attempt_line(const Attempt& attempt) {
  const std::string& idea = attempt.proposal.idea;
  const std::string line = fmt::format("#{:<4} {:<6} {:<13} {}{}", number(attempt.id), attempt.proposal.proposer,
                                       to_string(attempt.verdict.outcome), attempt.verdict.detail,
                                       idea.empty() ? "" : "  [" + clip(idea, 80) + "]");
  return replace_all(line, "\n", " ");
}

std::string champions_text(const Bench& bench, const std::vector<Champion>& champions) {
  Table table({"shape", ">cases", ">time", ">floor", ">attempt", "knobs"});
  for (const BenchShape& entry : bench.shapes) {
    const Champion* champion = champion_of(champions, entry.shape);
    const bool held = champion != nullptr;
    table.add({to_string(entry.shape), std::to_string(entry.weight),
               held ? format_time(champion->time, bench.emulated, champion->error) : "-",
               entry.floor.count() > 0 ? format_time(entry.floor, false) : "-",
               held ? fmt::format("#{}", number(champion->attempt)) : "-",
               held ? to_string(champion->candidate.knobs) : ""});
  }
  const std::optional<Micros> total = score(bench, champions);
  return table.text() + (total ? "score: " + format_time(*total, bench.emulated, worst_error(champions)) + "\n" : "") +
         baselines_text(bench, champions);
}

std::string results_text(const Verdict& verdict, bool emulated, bool with_steps) {
  std::string text;
  if (!verdict.shapes.empty()) text += "\n" + shapes_table(verdict, emulated);
  if (!verdict.cases.empty()) text += "\n" + cases_table(verdict, emulated);
  for (const ShapeResult& result : verdict.shapes) {
    if (with_steps) text += "\n" + steps_table(result, emulated);
  }
  if (!verdict.kernels.empty()) text += "\n" + kernels_table(verdict);
  if (!verdict.log.empty()) text += fmt::format("\n{}\n", trim(verdict.log));
  return text;
}

std::string emulation_notice(const std::string& missing_gpu) {
  return fmt::format(
      "These times are emulated: kernels ran on this CPU at small sizes, which shows whether they are correct but not "
      "how\n"
      "fast a GPU runs them. Emulated times never choose what is exported.\n{}",
      missing_gpu.empty() ? "To use a GPU, leave `evaluator` at auto.\n"
                          : "To use a GPU, run the same command on a machine with an NVIDIA GPU and its driver.\n"
                            "Here, " +
                                missing_gpu + ".\n");
}

}  // namespace hone::cli
