#include "commands/lessons.h"

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"

namespace hone::cli {
namespace {

class LessonsCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("List what episodes have recorded for later ones", "hone lessons --forget 3");
    flags.option("--forget", forget_, "Keep this lesson out of later prompts");
  }

  int run(Context& context) override {
    LessonsRequest request;
    if (forget_) request.forget = parse_count(*forget_, "--forget");
    Json all = Json::array();
    for (const Lesson& lesson : lessons(context, request)) {
      all.push_back({{"id", lesson.id},
                     {"text", lesson.text},
                     {"evidence", lesson.evidence},
                     {"episode", number(lesson.episode)},
                     {"model", lesson.model},
                     {"problem", lesson.problem},
                     {"shape", to_string(lesson.shape)},
                     {"device", lesson.device},
                     {"emulated", lesson.emulated}});
      if (context.json()) continue;
      print(fmt::format("{}. {}\n   Episode {} of {}, on {} and {}: {}\n", lesson.id, lesson.text,
                        number(lesson.episode), lesson.model, lesson.problem, lesson.device, lesson.evidence));
    }
    if (context.json()) print_json(all);
    if (all.empty()) say("No lesson is in force.");
    return 0;
  }

 private:
  std::optional<std::string> forget_;
};

}  // namespace

std::unique_ptr<Command> lessons_command() { return std::make_unique<LessonsCommand>(); }

}  // namespace hone::cli
