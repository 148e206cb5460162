#include "commands/best.h"
#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "cli/text_view.h"
#include "support/text.h"

namespace hone::cli {
namespace {

Json best_json(const BestResult& result) {
  if (!result.bench) return {{"score_us", nullptr}, {"champions", Json::array()}};
  Json out = champions_json(*result.bench, result.champions);
  out["problem_changed"] = result.problem_changed;
  for (size_t i = 0; i < result.victories.size(); ++i) {
    const Victory& victory = result.victories[i];
    out["champions"][i].update(
        {{"design", number(victory.design)},
         {"idea", victory.idea},
         {"speedup", json_or_null(victory.speedup, [](const Speedup& paired) { return paired.estimate; })}});
  }
  return out;
}

std::string victories_text(const std::vector<Victory>& victories) {
  Table table({"shape", "won its race", ">design", "idea"});
  for (const auto& [shape, design, idea, rival, speedup] : victories) {
    table.add({to_string(shape),
               speedup && rival ? fmt::format("{:.3f}x over #{}", speedup->estimate, number(*rival)) : "unopposed",
               fmt::format("#{}", number(design)), clip(idea, 100)});
  }
  return table.text();
}

class BestCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Show each shape's champion, and the score", "hone best --accuracy strict");
  }

  int run(Context& context) override {
    const BestResult result = best(context);
    if (context.json()) {
      print_json(best_json(result));
    } else if (result.bench) {
      print(bench_line(*result.bench) + "\n\n" + champions_text(*result.bench, result.champions) + "\n" +
            victories_text(result.victories));
    } else {
      say("There are no champions in " + context.runs().string() + " yet. Start with: " + context.command_line("run"));
    }
    if (result.problem_changed) {
      say("warning: the problem's definition or checker has changed since these were judged; `" +
          context.command_line("run --attempts 0") + "` judges them again");
    }
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> best_command() { return std::make_unique<BestCommand>(); }

}  // namespace hone::cli
