#include <fmt/format.h>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "config/problem_folder.h"
#include "evaluate/self_test.h"
#include "scaffold/board_task.h"
#include "support/python.h"
#include "support/text.h"

namespace hone::cli {
namespace {

bool has_torch() {
  try {
    const Python python(find_python(), {}, false);
    return true;
  } catch (const Error& error) {
    say(fmt::format("The reference is in CUDA, since {}.", error.what()));
    return false;
  }
}

class ProblemCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("List, write, import and self-test problems", "hone problem new my_op");
    flags.required("action", action_, "list, new NAME, import DIR or check [NAME]");
    flags.option("name", name_, "A problem's name or folder, or the GPU MODE task folder to import");
    flags.option("--reference", language_, "For new: torch or cuda (default: torch, where Python has it)");
    flags.option("--as", alias_, "For import: the problem's name (default: the board's)");
  }

  int run(Context& context) override {
    const std::vector<std::string> actions{"list", "new", "import", "check"};
    if (std::ranges::count(actions, action_) == 0)
      throw UsageError(R"(unknown action "{}" ({}))", action_, suggest(action_, actions));
    if (language_ && action_ != "new") throw UsageError("--reference is only for `problem new`");
    if (alias_ && action_ != "import") throw UsageError("--as is only for `problem import`");
    if (action_ == "list") return list(context);
    if (action_ == "check") {
      if (name_) context.select(*name_);
      return check(context);
    }
    if (!name_) throw UsageError("`problem {}` needs {}", action_, action_ == "new" ? "a name" : "a task's folder");
    return create(context, action_ == "new" ? draft_example(*name_, wants_torch()) : draft_from_task(*name_, alias_));
  }

 private:
  [[nodiscard]] bool wants_torch() const {
    if (language_ && language_ != "torch" && language_ != "cuda")
      throw UsageError(R"(--reference is torch or cuda, not "{}")", *language_);
    return language_ ? language_ == "torch" : has_torch();
  }

  static int create(const Context& context, const Draft& draft) {
    const fs::path folder = write_problem(draft);
    const Problem problem = load_problem(folder);
    std::vector<std::string> files;
    for (const auto& [name, content] : draft.files) files.push_back(name);
    if (context.json()) {
      print_json({{"name", problem.name}, {"folder", folder.string()}, {"files", files}});
      return 0;
    }
    print(fmt::format(
        "Wrote {}: {}\nNext: {}\nThen: {}\n", folder.string(), join(files, ", "),
        context.command_line("problem check " + draft.name, false),
        context.command_line("run --problem " + draft.name + (problem.blank ? " --model MODEL" : ""), false)));
    return 0;
  }

  static int list(const Context& context) {
    Table table({"problem", "what it computes", "board", "folder"});
    Json all = Json::array();
    for (const std::string& name : problem_names()) {
      const fs::path folder = find_problem(name);
      Problem problem;
      try {
        problem = load_problem(folder);
      } catch (const UsageError& error) {
        problem.title = error.what();  // one broken folder hides no other
      }
      const std::string board = problem.board ? problem.board->name : "";
      table.add({name, problem.title, board, folder.string()});
      all.push_back({{"name", name}, {"title", problem.title}, {"board", board}, {"folder", folder.string()}});
    }
    context.json() ? print_json(all) : print(table.text());
    return 0;
  }

  static int check(Context& context) {
    const std::unique_ptr<LocalEvaluator> evaluator = context.open_evaluator();
    Table table({"candidate", "must", "result", "outcome"});
    Json checks = Json::array();
    bool sound = true;
    for (const Trial& trial : self_test(context.problem(), *evaluator)) {
      const Verdict& verdict = trial.verdict;
      sound = sound && trial.ok();
      if (!trial.ok() && !verdict.log.empty()) say(verdict.log);
      table.add(
          {trial.name, trial.must_pass ? "pass" : "fail", trial.ok() ? "ok" : "NOT OK",
           (is_correct(verdict.outcome) ? "correct" : to_string(verdict.outcome)) + ": " + clip(verdict.detail, 160)});
      checks.push_back({{"candidate", trial.name},
                        {"must_pass", trial.must_pass},
                        {"ok", trial.ok()},
                        {"outcome", to_string(verdict.outcome)},
                        {"detail", verdict.detail}});
    }
    context.json() ? print_json({{"ok", sound}, {"checks", checks}}) : print(table.text());
    if (!sound)
      say("Where a spoilt result passes, tighten the bound. Where a right one fails, mend it or widen the bound.");
    return sound ? 0 : 1;
  }

  std::string action_;
  std::optional<std::string> name_, language_, alias_;
};

}  // namespace

std::unique_ptr<Command> problem_command() { return std::make_unique<ProblemCommand>(); }

}  // namespace hone::cli
