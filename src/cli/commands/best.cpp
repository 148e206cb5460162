#include "commands/best.h"
#include "cli/champions_view.h"
#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"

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
      print(best_text(result));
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
