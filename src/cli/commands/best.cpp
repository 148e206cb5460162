#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "cli/text_view.h"

namespace hone::cli {
namespace {

class BestCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Show each shape's champion, and the score", "hone best --accuracy strict");
  }

  int run(Context& context) override {
    const Ledger ledger(context.runs(), Ledger::Access::read);
    const std::string& evaluator = context.settings().evaluator;
    const std::optional<Bench> bench =
        context.latest_bench(ledger, evaluator == "auto" ? std::nullopt : std::optional(evaluator == "emulator"));
    if (context.json()) {
      print_json(bench ? champions_json(*bench, ledger.champions(*bench))
                       : Json{{"score_us", nullptr}, {"champions", Json::array()}});
    } else if (bench) {
      print(bench_line(*bench) + "\n\n" + champions_text(*bench, ledger.champions(*bench)));
    } else {
      say("There are no champions in " + context.runs().string() + " yet. Start with: " + context.command_line("run"));
    }
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> best_command() { return std::make_unique<BestCommand>(); }

}  // namespace hone::cli
