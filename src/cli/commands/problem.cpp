#include "commands/problem.h"

#include <fmt/format.h>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "support/text.h"

namespace hone::cli {
namespace {

void present(const Context& context, const std::vector<ListedProblem>& problems) {
  Table table({"problem", "what it computes", "board", "folder"});
  Json all = Json::array();
  for (const auto& [name, title, board, folder] : problems) {
    table.add({name, title, board, folder.string()});
    all.push_back({{"name", name}, {"title", title}, {"board", board}, {"folder", folder.string()}});
  }
  context.json() ? print_json(all) : print(table.text());
}

void present(const Context& context, const CreatedProblem& created) {
  if (!created.missing_torch.empty()) say(fmt::format("The reference is in CUDA, since {}.", created.missing_torch));
  if (context.json())
    return print_json({{"name", created.name},
                       {"folder", created.folder.string()},
                       {"files", created.files},
                       {"choices", created.choices}});
  if (!created.choices.empty()) print(join(created.choices, "\n") + "\n\n");
  print(fmt::format(
      "Wrote {}: {}\nNext: {}\nThen: {}\n", created.folder.string(), join(created.files, ", "),
      context.command_line("problem check " + created.selector, false),
      context.command_line("run --problem " + created.selector + (created.blank ? " --model MODEL" : ""), false)));
}

std::vector<std::string> names_of(const std::vector<Case>& cases) {
  std::vector<std::string> names;
  for (const Case& input : cases) names.push_back(to_string(input));
  return names;
}

Json as_json(const ProblemCheck& check) {
  Json checks = Json::array(), stand_ins = Json::array();
  for (const Trial& trial : check.test.trials) {
    checks.push_back({{"candidate", trial.name},
                      {"must_pass", trial.must_pass},
                      {"ok", trial.ok()},
                      {"outcome", to_string(trial.verdict.outcome)},
                      {"detail", trial.verdict.detail}});
  }
  for (const auto& [timed, tested] : check.test.stand_ins)
    stand_ins.push_back({{"timed", to_string(timed)}, {"tested", tested ? Json(to_string(*tested)) : Json()}});
  return {{"ok", check.ok()},
          {"checks", checks},
          {"scored", {{"gpu", names_of(check.scored_on_gpu)}, {"emulator", names_of(check.scored_on_emulator)}}},
          {"stand_ins", stand_ins},
          {"stresses", hone::names_of(check.test.stresses)},
          {"idle_stresses", hone::names_of(check.idle_stresses)}};
}

std::string as_text(const ProblemCheck& check) {
  Table table({"candidate", "must", "result", "outcome"});
  for (const Trial& trial : check.test.trials) {
    const Verdict& verdict = trial.verdict;
    table.add(
        {trial.name, trial.must_pass ? "pass" : "fail", trial.ok() ? "ok" : "NOT OK",
         (is_correct(verdict.outcome) ? "correct" : to_string(verdict.outcome)) + ": " + clip(verdict.detail, 280)});
  }
  std::string text = table.text() + "\n";
  if (!check.tolerance.empty()) text += check.tolerance + "\n";
  for (const std::string& name : check.loosely_bound) {
    text += fmt::format(
        "{0} shares its tolerance with a less precise output. To give it its own, add "
        "`{0}: {{rtol: ..., atol: ...}}` under `tolerance`.\n",
        name);
  }
  for (const auto& [timed, tested] : check.test.stand_ins) {
    if (tested == timed) continue;
    text += fmt::format("Without a GPU, the bound of {} was {}.\n", to_string(timed),
                        tested ? "tested at " + to_string(*tested) : "not tested");
  }
  text += fmt::format(
      "Scored on a GPU: {}\nScored on the emulator: {}\n"
      "The score is the geometric mean of these cases' times. A shape that is listed with no family stands for every "
      "family.\n",
      join(names_of(check.scored_on_gpu), ", "), join(names_of(check.scored_on_emulator), ", "));
  if (!check.test.stresses.empty())
    text += "Stresses, checked and never scored: " + join(hone::names_of(check.test.stresses), ", ") + "\n";
  if (!check.idle_stresses.empty()) {
    text += "Stresses that do not count, since they change no input or leave the reference unsure: " +
            join(hone::names_of(check.idle_stresses), ", ") + "\n";
  }
  return text;
}

void present(const Context& context, const ProblemCheck& check) {
  for (const Trial& trial : check.test.trials) {
    if (!trial.ok() && !trial.verdict.log.empty()) say(trial.verdict.log);
  }
  context.json() ? print_json(as_json(check)) : print(as_text(check));
  if (check.ok()) return;
  say("Where a spoilt result passes, tighten the bound. Where a right one fails, mend it or widen the bound. If the "
      "result of other inputs passes, the reference may ignore its input, or the generator its seed.");
}

class ProblemCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("List, write, import and self-test problems", "hone problem new my_op");
    flags.required("action", action_, "list, new NAME, import SOURCE or check [NAME]");
    flags.option("name", name_,
                 "A problem's name or folder, or what to import: FILE.py[:NAME], a definition's .json, or a GPU MODE "
                 "task's folder");
    flags.option("--reference", language_, "For new: torch or cuda (default: torch, where Python has it)");
    flags.option("--as", alias_, "For import: the problem's name (default: from the source)");
  }

  int run(Context& context) override {
    const std::vector<std::string> actions{"list", "new", "import", "check"};
    if (std::ranges::count(actions, action_) == 0)
      throw UsageError(R"(unknown action "{}" ({}))", action_, suggest(action_, actions));
    if (language_ && action_ != "new") throw UsageError("--reference is only for `problem new`");
    if (alias_ && action_ != "import") throw UsageError("--as is only for `problem import`");
    if (action_ == "check") {
      const ProblemCheck check = check_problem(context, {name_});
      present(context, check);
      return check.ok() ? 0 : 1;
    }
    if (action_ == "list") {
      present(context, list_problems());
      return 0;
    }
    if (!name_)
      throw UsageError("`problem {}` needs {}", action_, action_ == "new" ? "a name" : "a file or a task's folder");
    present(context, action_ == "new" ? new_problem({*name_, reference()}) : import_problem({*name_, alias_}));
    return 0;
  }

 private:
  [[nodiscard]] std::optional<ReferenceKind> reference() const {
    if (!language_) return std::nullopt;
    if (language_ != "torch" && language_ != "cuda")
      throw UsageError(R"(--reference is torch or cuda, not "{}")", *language_);
    return language_ == "torch" ? ReferenceKind::torch : ReferenceKind::cuda;
  }

  std::string action_;
  std::optional<std::string> name_, language_, alias_;
};

}  // namespace

std::unique_ptr<Command> problem_command() { return std::make_unique<ProblemCommand>(); }

}  // namespace hone::cli
