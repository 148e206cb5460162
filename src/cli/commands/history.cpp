#include <fmt/core.h>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "support/text.h"

namespace hone::cli {
namespace {

class HistoryCommand : public Command {
 public:
  void declare(Flags& flags) override { flags.describe("List the attempts, oldest first", "hone history --json"); }

  int run(Context& context) override {
    const std::vector<Attempt> attempts = Ledger(context.runs(), Ledger::Access::read).history({});
    if (context.json()) {
      Json list = Json::array();
      for (const Attempt& attempt : attempts) list.push_back(summary_json(attempt));
      print_json(list);
      return 0;
    }
    if (attempts.empty()) {
      say(fmt::format("There are no attempts in {} yet. Start with: {}", context.runs().string(),
                      context.command_line("run")));
      return 0;
    }
    Table table({">id", ">parent", ">run", "proposer", "outcome", "idea", "detail"});
    for (const Attempt& attempt : attempts) {
      const Proposal& proposal = attempt.proposal;
      table.add({std::to_string(number(attempt.id)), proposal.parent ? std::to_string(number(*proposal.parent)) : "-",
                 std::to_string(number(attempt.run)), proposal.proposer, to_string(attempt.verdict.outcome),
                 clip(proposal.idea, 40), clip(attempt.verdict.detail, 120)});
    }
    print(table.text());
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> history_command() { return std::make_unique<HistoryCommand>(); }

}  // namespace hone::cli
