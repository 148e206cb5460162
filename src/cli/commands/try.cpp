#include "commands/try.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/profile_view.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "cli/text_view.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

constexpr size_t kMostVariants = 256;

// Every combination of the values in flags such as kPanel=16,32.
std::vector<KnobValues> combine_knobs(const std::vector<std::string>& flags) {
  std::vector<KnobValues> settings(1);
  for (const std::string& flag : flags) {
    const std::vector<std::string> parts = split(flag, '=');
    std::vector<KnobValues> extended;
    for (const KnobValues& setting : settings) {
      for (const std::string& text : split(parts.back(), ',')) {
        const std::optional<int64_t> value = parse_integer(text);
        if (parts.size() != 2 || !value) throw UsageError("--knob {}: write it as NAME=INTEGER", flag);
        extended.emplace_back(setting)[parts[0]] = *value;
      }
    }
    settings = std::move(extended);
    if (settings.size() > kMostVariants) {
      throw UsageError("the knobs have over {} combinations; `hone run` searches large spaces", kMostVariants);
    }
  }
  return settings;
}

// With no rival, a candidate is neither faster nor slower.
std::string result_word(const Verdict& verdict) {
  return is_correct(verdict.outcome) ? "correct" : to_string(verdict.outcome);
}

std::string comparison_text(const std::vector<Variant>& variants, bool emulated) {
  Table table({"shape", ">time", ">gate use", "knobs", "result"});
  for (const auto& [values, shape, verdict] : variants) {
    const std::string knobs = to_string(values);
    const std::string result = result_word(verdict);
    const std::string use = verdict.cases.empty() ? "-" : fmt::format("{:.2g}", verdict.gate_use());
    for (const ShapeResult& timed : verdict.shapes) {
      table.add({to_string(timed.shape), format_time(timed.time, emulated, timed.error), use, knobs, result});
    }
    if (verdict.shapes.empty()) table.add({shape ? to_string(*shape) : "-", "-", use, knobs, result});
  }
  return table.text();
}

class TryCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Judge one hand-written candidate and record it", "hone try my.cu --shape 640x512 --knob kPanel=16");
    flags.required("file", file_, "The candidate, a .cu file");
    flags.repeated("--shape", shapes_, "Judge it at this shape only");
    flags.repeated("--knob", knobs_, "Set a knob, as in kPanel=16");
    flags.flag("--profile", profile_, "Print the time of each step and the gate use of each input family");
    flags.flag("--alone", alone_, "Race no champion and record nothing; takes several shapes, and kPanel=16,32");
    flags.flag("--quick", quick_, "Like --alone, but check the benchmark cases only");
    flags.option("--note", note_, "What the candidate tries, for the history");
  }

  int run(Context& context) override {
    Candidate candidate = read_kernel_to_try(context, file_);
    const std::vector<KnobValues> knobs = combine_knobs(knobs_);
    std::vector<Shape> shapes;
    for (const std::string& shape : shapes_) shapes.push_back(context.shape(shape));
    if (alone_ || quick_) {
      return present(context,
                     try_alone(context, {candidate, shapes, knobs, quick_ ? Gate::benchmarks_only : Gate::full}));
    }
    if (shapes.size() > 1 || knobs.size() > 1)
      throw UsageError("several shapes or values of a knob need --alone or --quick");
    candidate.knobs = knobs.front();
    return present(context, try_kernel(context, {.candidate = candidate,
                                                 .shape = shapes.empty() ? std::nullopt : std::optional(shapes.front()),
                                                 .idea = note_.value_or(fs::path(file_).filename()),
                                                 .on_seed = report_attempt}));
  }

 private:
  int present(Context& context, const TryResult& result) const {
    const auto& [attempt, measured] = result;
    if (context.json()) {
      print_json(attempt_json(attempt, *context.open_ledger(Ledger::Access::read)));
    } else {
      print(attempt_line(attempt) + "\n");
      if (measured.outcome != attempt.verdict.outcome)
        print(fmt::format("That was {}: {}\n", to_string(measured.outcome), measured.detail));
      print(details(measured, attempt.emulated));
    }
    return is_correct(measured.outcome) ? 0 : 1;
  }

  [[nodiscard]] int present(const Context& context, const TryAloneResult& result) const {
    const auto& [emulated, variants] = result;
    Json list = Json::array();
    bool correct = true;
    for (const auto& [knobs, shape, verdict] : variants) {
      correct = correct && is_correct(verdict.outcome);
      list.push_back({{"knobs", knobs}, {"emulated", emulated}});
      list.back().update(verdict_json(verdict));
      const bool in_full = variants.size() == 1 || profile_ || !is_correct(verdict.outcome);
      if (context.json() || !in_full) continue;
      print(fmt::format("{}: {}: {}\n{}\n", trim(file_ + " " + to_string(knobs)), result_word(verdict), verdict.detail,
                        details(verdict, emulated)));
    }
    context.json() ? print_json(list) : print(variants.size() > 1 ? comparison_text(variants, emulated) : "");
    return correct ? 0 : 1;
  }

  [[nodiscard]] std::string details(const Verdict& verdict, bool emulated) const {
    return results_text(verdict, emulated, profile_) + (profile_ ? profile_text(verdict, emulated) : "");
  }

  std::string file_;
  std::vector<std::string> shapes_;
  std::vector<std::string> knobs_;
  std::optional<std::string> note_;
  bool profile_ = false;
  bool alone_ = false;
  bool quick_ = false;
};

}  // namespace

std::unique_ptr<Command> try_command() { return std::make_unique<TryCommand>(); }

}  // namespace hone::cli
