#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

constexpr size_t kNoteLimit = 8 << 10;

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
    const Note note{shape_ ? std::optional(context.shape(*shape_)) : std::nullopt,
                    std::string(trim(normalize_text(text_.value_or(""))))};
    if (text_ && note.text.empty()) throw UsageError("the note is empty; `hone note --clear` withdraws notes");
    if (note.text.size() > kNoteLimit)
      throw UsageError("a note can have {} KiB; longer advice belongs in notes.md", kNoteLimit >> 10);
    const std::string& problem = context.problem().name;
    Ledger ledger(context.runs(), text_ || clear_ ? Ledger::Access::write : Ledger::Access::read);
    if (clear_) ledger.add_note(problem, {});
    if (text_) ledger.add_note(problem, note);

    Json all = Json::array();
    for (const Note& each : ledger.notes(problem)) {
      all.push_back({{"shape", each.shape ? Json(to_string(*each.shape)) : Json()}, {"text", each.text}});
      if (!context.json())
        print(fmt::format("{}: {}\n", each.shape ? to_string(*each.shape) : "every shape", each.text));
    }
    if (context.json()) print_json(all);
    if (all.empty()) say("No note on " + problem + " is in force.");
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
