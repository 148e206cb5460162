#include <fmt/format.h>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "config/problem_folder.h"
#include "evaluate/self_test.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

class ProblemCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("List the problems, or check that one's judge tells right from wrong",
                   "hone problem check prefixsum");
    flags.required("action", action_, "list or check");
    flags.option("name", name_, "The problem's name or folder (default: the configured one)");
  }

  int run(Context& context) override {
    if (action_ == "list") return list(context);
    if (action_ != "check")
      throw UsageError(R"(unknown action "{}" ({}))", action_, suggest(action_, {"list", "check"}));
    if (name_) context.adopt({.problem = *name_, .accuracy = context.settings().accuracy});
    return check(context);
  }

 private:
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
    for (const Probe& probe : probes_for(context.problem())) {
      const Verdict verdict = evaluator->judge(probe.candidate, {.thorough = true}, {});
      const bool ok = probe.must_pass ? is_correct(verdict.outcome) : verdict.outcome == Outcome::wrong;
      sound = sound && ok;
      if (!ok && !verdict.log.empty()) say(verdict.log);
      table.add({probe.name, probe.must_pass ? "pass" : "fail", ok ? "ok" : "NOT OK",
                 to_string(verdict.outcome) + ": " + clip(verdict.detail, 100)});
      checks.push_back({{"candidate", probe.name},
                        {"must_pass", probe.must_pass},
                        {"ok", ok},
                        {"outcome", to_string(verdict.outcome)},
                        {"detail", verdict.detail}});
    }
    context.json() ? print_json({{"ok", sound}, {"checks", checks}}) : print(table.text());
    if (!sound)
      say("Where a spoilt result passes, tighten the checker's bound. Where a starting kernel fails, mend it or the "
          "checker.");
    return sound ? 0 : 1;
  }

  std::string action_;
  std::optional<std::string> name_;
};

}  // namespace

std::unique_ptr<Command> problem_command() { return std::make_unique<ProblemCommand>(); }

}  // namespace hone::cli
