#include <unistd.h>

#include <iostream>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/selection_view.h"
#include "cli/submitting.h"
#include "cli/terminal.h"
#include "commands/submit.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

class SubmitCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Export the champions and send them to a GPU MODE board through popcorn",
                   "hone submit --problem prefixsum --gpu H100 --mode benchmark");
    flags.option("--mode", mode_,
                 "test (the default), benchmark, or leaderboard, which is ranked. Any may be published");
    flags.setting("--board", "leaderboard.board", "The board (default: the problem's)");
    flags.setting("--gpu", "leaderboard.gpu", "The board's GPU (default: its first)");
    flags.flag("--dry-run", dry_run_, "Make and check the file, and send nothing");
    flags.flag("--yes", yes_, "Do not ask before a ranked submission");
    flags.flag("--list", list_, "List the earlier submissions instead");
  }

  int run(Context& context) override {
    if (list_) return list(context);
    SubmitRequest request{mode_.value_or("test"), dry_run_};
    request.confirm = [&](const KernelSelection& selection, const Destination& destination) {
      say_selection(selection);
      if (request.mode == "leaderboard" && !dry_run_ && !yes_) confirm(destination);
    };
    const SubmitResult result = submit(context, request);
    if (dry_run_) return describe(context, result);
    const Submission& sent = result.submission;
    const bool passed = sent.report.state == SubmissionState::passed;
    if (sent.report.state == SubmissionState::failed) say(sent.report.log);
    if (context.json()) print_json(submission_json(sent));
    if (!context.json()) (passed ? print : say)(submission_text(sent));
    say("The file is " + result.file.string());
    return passed ? 0 : 1;
  }

 private:
  static void confirm(const Destination& destination) {
    if (isatty(STDIN_FILENO) == 0) throw UsageError("a ranked submission is public: add --yes to confirm it");
    say(fmt::format("This puts your name and this file on the public board {} ({}). Go on? [y/N]", destination.board,
                    destination.gpu));
    std::string answer;
    std::getline(std::cin, answer);
    if (!lowercase(trim(answer)).starts_with('y')) throw Error("nothing was sent");
  }

  static int describe(const Context& context, const SubmitResult& result) {
    const auto& [plan, file, bytes, obstacles] = result;
    const std::string command = fmt::format("popcorn submit {} --leaderboard {} --gpu {} --mode {} --no-tui",
                                            file.string(), plan.board, plan.gpu, plan.mode);
    if (context.json()) {
      print_json({{"dry_run", true},
                  {"file", file.string()},
                  {"bytes", bytes},
                  {"command", command},
                  {"obstacles", obstacles}});
    } else {
      print(fmt::format("The file ({} KiB) passes the local checks, and nothing was sent. {}:\n{}\n", bytes >> 10,
                        obstacles.empty() ? "This would send it" : "It cannot be sent as things are",
                        obstacles.empty() ? command : join(obstacles, "\n")));
    }
    return 0;
  }

  static int list(Context& context) {
    Json all = Json::array();
    for (const Submission& each : list_submissions(context)) {
      all.push_back(submission_json(each));
      if (!context.json()) print(each.created_at + "\n" + submission_text(each) + "\n");
    }
    if (context.json()) print_json(all);
    if (all.empty()) say("Nothing of " + context.problem().name + " has been submitted.");
    return 0;
  }

  std::optional<std::string> mode_;
  bool dry_run_ = false;
  bool yes_ = false;
  bool list_ = false;
};

}  // namespace

std::unique_ptr<Command> submit_command() { return std::make_unique<SubmitCommand>(); }

}  // namespace hone::cli
