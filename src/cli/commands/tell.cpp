#include "commands/tell.h"

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "cli/text_view.h"
#include "core/language_model.h"

namespace hone::cli {
namespace {

class TellCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Judge and record the reply to a prompt of `hone ask`", "hone tell 7 reply.md");
    flags.required("id", id_, "The prompt's number");
    flags.required("file", file_, "The reply or a .cu file, or - for standard input");
  }

  int run(Context& context) override {
    TellRequest request{.prompt = CallId{parse_id(id_, "a prompt")}, .on_seed = report_attempt};
    require_open_prompt(context, request.prompt);  // before the user types a reply
    if (file_ != "-") request.file = file_;
    request.reply = read_text(request.file.value_or("/dev/stdin"), kReplyLimit);
    const TellResult result = tell(context, request);
    if (!result.attempt) {
      if (context.json()) print_json({{"advice", true}});
      say("The advice goes into the next prompts for " + to_string(result.turn.shape) + ".");
      return 0;
    }
    const Attempt& attempt = *result.attempt;
    if (context.json()) {
      print_json(attempt_json(attempt, *context.open_ledger(Ledger::Access::read)));
    } else {
      print(attempt_line(attempt) + "\n" + results_text(attempt.verdict, attempt.emulated, false));
      say("Next: " + context.command_line("ask"));
    }
    return is_correct(attempt.verdict.outcome) ? 0 : 1;
  }

 private:
  std::string id_;
  std::string file_;
};

}  // namespace

std::unique_ptr<Command> tell_command() { return std::make_unique<TellCommand>(); }

}  // namespace hone::cli
