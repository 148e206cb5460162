#include "commands/ask.h"

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/progress.h"
#include "cli/terminal.h"

namespace hone::cli {
namespace {

class AskCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Print the prompt that a run would send next", "hone ask --shape 640x512 > prompt.md");
    flags.option("--shape", shape_, "Ask about this benchmark shape");
    flags.option("--as", name_, "Who answers, for `hone stats` (default: outside)");
    flags.setting("--seed", "seed", "Makes the choice of shape and move repeatable");
  }

  int run(Context& context) override {
    AskRequest request{.on_seed = report_attempt};
    if (shape_) request.shape = context.shape(*shape_);
    if (name_) request.name = *name_;
    const Call call = ask(context, request).call;
    const int64_t id = number(call.id);

    const std::string prompt = call.prompt.system + "\n" + call.prompt.user;
    if (context.json()) {
      print_json({{"id", id},
                  {"shape", to_string(call.turn.shape)},
                  {"move", to_string(call.turn.move)},
                  {"parent", json_or_null(call.turn.parent, [](AttemptId parent) { return number(parent); })},
                  {"system", call.prompt.system},
                  {"user", call.prompt.user},
                  {"prompt", prompt}});
    } else {
      print(prompt);
      say(fmt::format("Prompt {}. Save the reply, then: {}", id,
                      context.command_line(fmt::format("tell {} FILE", id))));
    }
    return 0;
  }

 private:
  std::optional<std::string> shape_;
  std::optional<std::string> name_;
};

}  // namespace

std::unique_ptr<Command> ask_command() { return std::make_unique<AskCommand>(); }

}  // namespace hone::cli
