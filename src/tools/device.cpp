// The tools that run the draft: `check`, `time` and `profile`.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "support/error.h"
#include "support/text.h"
#include "tools/reports.h"
#include "tools/tools.h"

namespace hone::tools {
namespace {

using Effect = ToolResult::Effect;

constexpr size_t kListedPhases = 24, kListedLines = 20;
constexpr int64_t kMostDraws = 100;
constexpr int64_t kEmulatedBatch = 2;  // the least at which members can get in each other's way

// No larger than what the judge runs, so that one call cannot take the device's memory or hours of its time.
Case bounded_case(const ToolInput& input, const std::string& text) {
  const Problem& problem = input.context.problem;
  Case named = parse_cases(problem, text).front();
  const auto bytes = [&](const Case& one) {
    return problem.contract.bytes(problem.contract.inputs, one.shape) +
           problem.contract.bytes(problem.contract.outputs, one.shape);
  };
  size_t most = 0;
  for (const auto* cases : {input.context.bench.emulated ? &problem.emulated : &problem.benchmarks, &problem.small}) {
    for (const Case& one : *cases) most = std::max(most, 2 * bytes(one));
  }
  if (bytes(named) > most)
    throw UsageError("{} is over twice as large as any case that is timed here", to_string(named));
  return named;
}

Shape named_shape(const ToolInput& input) {
  const std::string text = input.arguments.word("shape");
  return text.empty() || text == to_string(input.turn.shape) ? input.turn.shape : bounded_case(input, text).shape;
}

Case named_case(const ToolInput& input, const std::string& text) {
  const bool is_family =
      std::ranges::count(input.context.problem.contract.families, text.substr(0, text.find(' '))) > 0;
  return bounded_case(input, is_family ? to_string(named_shape(input)) + " " + text : text);
}

Case named_case(const ToolInput& input) { return named_case(input, input.arguments.word("case")); }

// As a verdict names it, perhaps with a stress.
Case case_to_check(const ToolInput& input) {
  const std::string text = input.arguments.word("case");
  for (const Stress stress : input.context.problem.stresses) {
    const std::string mark = "+" + to_string(stress);
    if (contains(text, mark)) return stressed(named_case(input, replace_all(text, mark, "")), stress);
  }
  return named_case(input);
}

// What all three say first. `passed` is for a draft that was right.
ToolResult result_of(const DraftTest& test, const Candidate& kernel, const std::string& passed) {
  const Verdict& verdict = test.verdict;
  ToolResult result{
      .effect = Effect::passed, .text = passed + "\n", .summary = passed, .device_time = test.device_time};
  if (is_correct(verdict.outcome)) {
    result.kernel = kernel;
    return result;
  }
  const std::string failure = fmt::format("{}: {}", to_string(verdict.outcome), verdict.detail);
  result.effect = is_blameless(verdict.outcome) ? Effect::refused : Effect::failed;
  result.summary = is_blameless(verdict.outcome) ? "" : clip(replace_all(failure, "\n", " "), 300);
  result.text = clip(failure, 4000) + "\n" + (verdict.outcome == Outcome::wrong ? error_lines(verdict) : "") +
                section("Log:", verdict.log) + section("It printed:", test.printed);
  return result;
}

// Whom a draft races.
struct Rival {
  std::string name = "the champion";
  std::optional<Champion> kernel;
};

Rival rival_of(const ToolInput& input, const Shape& shape) {
  const int64_t call = input.arguments.integer("against").value_or(0);
  if (call == 0) {
    const std::vector<Champion> champions = input.context.ledger.champions(input.context.bench);
    const Champion* champion = champion_of(champions, shape);
    return {.kernel = champion != nullptr ? std::optional(*champion) : std::nullopt};
  }
  const std::vector<Episode::Step> steps = input.episode.steps();
  const auto step = std::ranges::find(steps, call, &Episode::Step::number);
  if (step == steps.end() || !step->has(Effect::passed))
    throw UsageError("call {} is no check, time or profile that passed", call);
  return {fmt::format("call {}", call), Champion{.shape = shape, .candidate = step->result->kernel.value()}};
}

std::string race_lines(const DraftTest& test, const std::string& rival_name, bool emulated) {
  std::string text;
  for (const CaseResult& own : test.verdict.cases) {
    if (!own.timing) continue;
    text += fmt::format("{}: {}", to_string(own.input), format_time(own.timing->median, emulated, own.timing->error));
    const auto rival = std::ranges::find(test.champion_cases, own.input, &CaseResult::input);
    if (rival != test.champion_cases.end() && rival->timing)
      text += fmt::format(", {} {}", rival_name, format_time(rival->timing->median, emulated, rival->timing->error));
    text += "\n";
  }
  return text;
}

std::string race_summary(const ShapeResult& race, const Candidate& kernel, const std::string& rival_name,
                         bool emulated) {
  std::string text = fmt::format("{} at {}", format_time(race.time, emulated, race.error), to_string(race.shape));
  if (const std::optional<Speedup>& speedup = race.speedup) {
    text += fmt::format(", {:.3f} times {}'s speed ({:.3f} to {:.3f})", speedup->estimate, rival_name, speedup->low,
                        speedup->high);
  }
  return kernel.knobs.empty() ? text : text + ", with " + clip(to_string(kernel.knobs), 200);
}

std::string phase_lines(const DraftProfile& profile, bool emulated) {
  std::string text;
  for (const PhaseTime& phase : profile.phases | std::views::take(kListedPhases)) {
    text += fmt::format("{} in {}: {:.1f}%, {}\n", phase.name, phase.kernel, 100 * phase.share,
                        format_time(phase.time, emulated));
  }
  return text.empty() ? R"(None is marked. Put HONE_PHASE("name"); where each begins.)" : text;
}

std::string source_lines(const DraftProfile& profile, const Candidate& kernel) {
  std::string text;
  for (const LineTime& line : profile.lines | std::views::take(kListedLines)) {
    std::string code;
    for (const auto& [name, source] : files_of(kernel)) {
      const std::vector<std::string> lines = name == line.file ? split_lines(source) : std::vector<std::string>();
      if (line.line >= 1 && line.line <= std::ssize(lines))
        code = clip(trim(lines[static_cast<size_t>(line.line - 1)]), 120);
    }
    text += fmt::format("{:.1f}% {}:{}{}\t{}\n", 100 * line.share, line.file, line.line,
                        line.stalls.empty() ? "" : " (" + line.stalls + ")", code);
  }
  return text.empty() ? profile.why_no_lines : text;
}

std::string profile_summary(const DraftProfile& profile, const Case& input, bool emulated) {
  std::string text = "Profile of " + to_string(input);
  if (!profile.steps.empty()) {
    const StepTime& step = *std::ranges::max_element(profile.steps, {}, &StepTime::total);
    text += fmt::format(": the slowest step is {}, with {}", step.name, format_time(step.total, emulated));
  }
  if (profile.phases.empty()) return text;
  const PhaseTime& phase = profile.phases.front();
  return text +
         fmt::format("; the slowest phase is {}, with {:.0f}% of {}", phase.name, 100 * phase.share, phase.kernel);
}

DraftTest run_check(DraftTester& tester, const ToolInput& input, const Candidate& kernel, const Shape& shape) {
  const int64_t draws = input.arguments.integer("draws").value_or(1);
  if (draws < 1 || draws > kMostDraws) throw UsageError("`draws` must be from 1 to {}", kMostDraws);
  if (!input.arguments.word("case").empty()) return tester.check(kernel, case_to_check(input), static_cast<int>(draws));
  if (draws > 1) throw UsageError("`draws` needs a `case`");
  return tester.check(kernel, shape, input.arguments.flag("thorough"));
}

DraftTest emulate_check(const ToolInput& input, const Candidate& kernel) {
  DraftTester* emulator = nullptr;
  try {
    emulator = &input.context.emulator();
  } catch (const Error& error) {
    throw Fault(Outcome::inconclusive, fmt::format("the emulator cannot start: {}", error.what()));
  }
  DraftTest test =
      run_check(*emulator, input, kernel, resize_batch(input.context.problem, named_shape(input), kEmulatedBatch));
  test.device_time = {};
  if (test.verdict.outcome == Outcome::timeout) test.verdict.detail += "; if the case is large, try a smaller one";
  return test;
}

}  // namespace

Shape tested_shape(const ToolInput& input) {
  return input.arguments.word("case").empty() ? named_shape(input) : named_case(input).shape;
}

ToolResult check(const ToolInput& input) {
  const Candidate kernel = input.kernel();
  const bool emulates = input.context.emulates(input.arguments);
  const DraftTest test =
      emulates ? emulate_check(input, kernel) : run_check(*input.context.tester, input, kernel, named_shape(input));
  const std::vector<CaseResult>& cases = test.verdict.cases;
  const double worst = test.verdict.gate_use();
  std::string checked = cases.size() == 1 ? to_string(cases[0].input) : fmt::format("{} cases", cases.size());
  if (emulates) checked += " on the emulator";
  ToolResult result =
      result_of(test, kernel, fmt::format("Right on {}, with errors of up to {:.2g} of their bounds", checked, worst));
  if (result.effect != Effect::passed) return result;
  result.text +=
      error_lines(test.verdict) + section("Warnings:", test.verdict.log) + section("It printed:", test.printed);
  return result;
}

ToolResult time(const ToolInput& input) {
  const Candidate kernel = input.kernel();
  const Bench& bench = input.context.bench;
  DraftTester& tester = *input.context.tester;
  const Shape shape = tested_shape(input);
  const Rival rival = rival_of(input, shape);
  const bool names_case = !input.arguments.word("case").empty();
  const DraftTest test =
      names_case ? tester.time(kernel, named_case(input), rival.kernel) : tester.time(kernel, shape, rival.kernel);
  if (!is_correct(test.verdict.outcome)) return result_of(test, kernel, "");
  const ShapeResult& race = test.verdict.shapes.at(0);
  ToolResult result = result_of(test, kernel, race_summary(race, kernel, rival.name, bench.emulated));
  if (shape == input.turn.shape && !names_case) result.time = race.time;  // drafts are ranked by it
  if (rival.kernel && !race.speedup) result.text += "Its rival failed, so it ran alone.\n";
  result.text += race_lines(test, rival.name, bench.emulated) +
                 section("Steps, timed one by one:", step_lines(race.steps, bench.emulated)) +
                 section("Kernels:", kernel_lines(test.verdict.kernels));
  return result;
}

ToolResult profile(const ToolInput& input) {
  const Candidate kernel = input.kernel();
  DraftTester& tester = *input.context.tester;
  const bool emulated = input.context.bench.emulated;
  const Case chosen =
      input.arguments.word("case").empty() ? cases_at(tester.benchmarks(), input.turn.shape).at(0) : named_case(input);
  const DraftTest test = tester.profile(kernel, chosen, input.arguments.word("kernel"));
  const DraftProfile& found = test.profile;
  ToolResult result = result_of(test, kernel, profile_summary(found, chosen, emulated));
  if (result.effect != Effect::passed) return result;
  result.text += section("Steps, timed one by one:", step_lines(found.steps, emulated)) +
                 section("Phases, the slowest first:", phase_lines(found, emulated)) +
                 section("Lines of " + found.kernel + ", the slowest first:", source_lines(found, kernel)) +
                 section("Counters:", found.counters);
  return result;
}

}  // namespace hone::tools
