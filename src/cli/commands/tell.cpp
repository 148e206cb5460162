#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "cli/text_view.h"
#include "search/researcher.h"
#include "support/error.h"

namespace hone::cli {
namespace {

class TellCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Judge and record the reply to a prompt of `hone ask`", "hone tell 7 reply.md");
    flags.required("id", id_, "The prompt's number");
    flags.required("file", file_, "The reply, or - for standard input");
  }

  int run(Context& context) override {
    const auto [call, asked_on] = open_call(context);
    const std::string text = read_text(file_ == "-" ? "/dev/stdin" : file_, kReplyLimit);
    context.adopt(asked_on);
    Session session(context);
    session.require_sandbox(context.settings());
    if (session.bench.version != asked_on.version) {
      throw UsageError("{} or its headers have changed since prompt {}; ask again", asked_on.problem, number(call.id));
    }
    if (session.bench.id != asked_on.id) {
      throw UsageError("prompt {} was for {}, and this is {}; tell it there, or ask again", number(call.id),
                       bench_line(asked_on), bench_line(session.bench));
    }
    Referee referee = session.begin("tell", context.settings());
    Researcher researcher(referee, context.problem(), context.settings().search);
    const std::optional<AttemptId> id = researcher.receive(call, {.answer = {text}});
    if (!id) {
      if (context.json()) print_json({{"advice", true}});
      say("The advice goes into the next prompts for " + to_string(call.turn.shape) + ".");
      return 0;
    }
    const Attempt attempt = referee.judge(*id);
    if (context.json()) {
      print_json(attempt_json(attempt, session.ledger));
    } else {
      print(attempt_line(attempt) + "\n" + results_text(attempt.verdict, attempt.emulated, false));
      say("Next: " + context.command_line("ask"));
    }
    return is_correct(attempt.verdict.outcome) ? 0 : 1;
  }

 private:
  [[nodiscard]] std::pair<Call, Bench> open_call(const Context& context) const {
    const Ledger ledger(context.runs(), Ledger::Access::read);
    const Exchange exchange = ledger.exchange(CallId{parse_id(id_, "a prompt")});
    const Run run = ledger.run(exchange.call.run);
    if (exchange.answered) throw UsageError("prompt {} has been answered; `hone ask` gives a new one", id_);
    if (run.command != "ask")
      throw UsageError("prompt {} is run {}'s own; `hone ask` gives you one", id_, number(run.id));
    return {exchange.call, ledger.bench(run.bench)};
  }

  std::string id_;
  std::string file_;
};

}  // namespace

std::unique_ptr<Command> tell_command() { return std::make_unique<TellCommand>(); }

}  // namespace hone::cli
