#include "commands/note.h"

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"

namespace hone::cli {
namespace {

class NoteCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Give the model advice, also during a run; without a text, list the notes",
                   R"(hone note "try one warp for each matrix" --shape 20x32)");
    flags.option("text", text_, "The advice");
    flags.option("--shape", shape_, "Only for prompts about this shape");
    flags.flag("--clear", clear_, "Withdraw all earlier notes on this problem");
  }

  int run(Context& context) override {
    const std::optional<Shape> shape = shape_ ? std::optional(context.shape(*shape_)) : std::nullopt;
    const NoteResult result = note(context, {clear_, text_ ? std::optional(Note{shape, *text_}) : std::nullopt});

    Json all = Json::array();
    for (const Note& each : result.notes) {
      all.push_back({{"shape", each.shape ? Json(to_string(*each.shape)) : Json()}, {"text", each.text}});
      if (!context.json())
        print(fmt::format("{}: {}\n", each.shape ? to_string(*each.shape) : "every shape", each.text));
    }
    if (context.json()) print_json(all);
    if (all.empty()) say("No note on " + context.problem().name + " is in force.");
    return 0;
  }

 private:
  std::optional<std::string> text_;
  std::optional<std::string> shape_;
  bool clear_ = false;
};

}  // namespace

std::unique_ptr<Command> note_command() { return std::make_unique<NoteCommand>(); }

}  // namespace hone::cli
