#include <algorithm>

#include "cli/champions_view.h"
#include "cli/command.h"
#include "cli/comparison_view.h"
#include "cli/json_view.h"
#include "cli/selection_view.h"
#include "cli/terminal.h"
#include "commands/apply.h"
#include "commands/compare.h"
#include "commands/replay.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

Json replay_json(const ReplayResult& result) {
  Json list = Json::array();
  for (const Replayed& one : result.replays) {
    const auto scored = std::ranges::find(result.bench.shapes, one.route.shape.value_or(Shape()), &BenchShape::shape);
    list.push_back(
        {{"shape", shape_name(one.route)},
         {"origin", one.route.origin},
         {"passed", is_correct(one.verdict.outcome)},
         {"recorded_us", json_or_null(one.route.champion, [](const Champion& then) { return then.time.count(); })},
         {"us", json_or_null(one.timing(), [](const ShapeResult& now) { return now.time.count(); })},
         {"floor_us", scored != result.bench.shapes.end() ? Json(scored->floor.count()) : Json()}});
    list.back().update(verdict_json(one.verdict));
  }
  Json out = bench_json(result.bench);
  out.update({{"passed", result.passed()},
              {"score_us", result.score ? Json(result.score->count()) : Json()},
              {"changed", result.change},
              {"replays", list}});
  return out;
}

int present(const Context& context, const ReplayResult& result) {
  if (!result.change.empty()) say("The recorded times do not compare with these: " + result.change + ".");
  context.json() ? print_json(replay_json(result)) : print(replay_text(result));
  return result.passed() ? 0 : 1;
}

int present(const Context& context, const ApplyFilesResult& result) {
  say_selection(result.selection);
  const bool passed = result.check.gate_use() <= 1;
  const std::string shape = to_string(result.check.input.shape);
  if (context.json()) {
    const Json check = case_json(result.check);
    print_json({{"shape", shape},
                {"origin", result.origin},
                {"emulated", result.device.emulated},
                {"passed", passed},
                {"gate_use", check["gate_use"]},
                {"residuals", check["residuals"]},
                {"files", result.files},
                {"accuracy", result.accuracy},
                {"passed_over", passed_over_json(result.selection)}});
  } else {
    print(fmt::format("{} ran {} on {}: gate use {:.2g}, which {} the {} tier.\n{}\n", result.origin, shape,
                      result.device.name, result.check.gate_use(), passed ? "meets" : "FAILS", result.accuracy,
                      result.files.empty() ? "--output DIR saves the results." : "Wrote " + join(result.files, ", ")));
  }
  return passed ? 0 : 1;
}

class ReplayCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Compile, check and time the champions again, or run them on your own data",
                   "hone replay --input a.npy --output result");
    flags.option("id", id_, "One attempt instead of the champions");
    flags.repeated("--input", inputs_, "An .npy or .safetensors file; repeat it for each input of the problem");
    flags.option("--output", output_, "The folder that gets a file for each output");
    flags.flag("--force", force_, "Replace files there that hone did not write");
    flags.repeated("--against", rivals_,
                   "Time the export beside a leaderboard file, or a function such as torch.geqrf");
  }

  int run(Context& context) override {
    if (output_ && inputs_.empty()) throw UsageError("--output needs --input");
    if (!rivals_.empty() && (id_ || !inputs_.empty())) {
      throw UsageError("--against compares the champions on the benchmark cases, so it takes no id and no --input");
    }
    const std::optional<AttemptId> attempt = id_ ? std::optional(AttemptId{parse_id(*id_)}) : std::nullopt;
    if (!inputs_.empty()) return present(context, apply_to_files(context, {inputs_, output_, attempt, force_}));
    if (rivals_.empty()) return present(context, replay(context, {attempt}));
    const CompareResult result = compare(context, {rivals_});
    say_selection(result.selection);
    print_comparison(context, result.timings);
    return result.passed() ? 0 : 1;
  }

 private:
  std::optional<std::string> id_, output_;
  std::vector<std::string> inputs_, rivals_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> replay_command() { return std::make_unique<ReplayCommand>(); }

}  // namespace hone::cli
