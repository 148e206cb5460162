#include <unistd.h>

#include <iostream>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/shipment.h"
#include "cli/submitting.h"
#include "cli/terminal.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

class SubmitCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Export the champions and send them to a GPU MODE board through popcorn",
                   "hone submit --problem prefixsum --gpu H100 --mode benchmark");
    flags.option("--mode", mode_, "test (the default), benchmark, or leaderboard, which is ranked and public");
    flags.setting("--board", "leaderboard.board", "The board (default: the problem's)");
    flags.setting("--gpu", "leaderboard.gpu", "The board's GPU (default: its first)");
    flags.flag("--dry-run", dry_run_, "Make and check the file, and send nothing");
    flags.flag("--yes", yes_, "Do not ask before a ranked submission");
    flags.flag("--list", list_, "List the earlier submissions instead");
  }

  int run(Context& context) override {
    if (list_) return list(context);
    const std::string mode = mode_.value_or("test");
    const std::vector<std::string> modes{"test", "benchmark", "leaderboard"};
    if (std::ranges::count(modes, mode) == 0) throw UsageError(R"(unknown mode "{}" ({}))", mode, suggest(mode, modes));
    const Destination destination = destination_of(context.problem(), context.settings().leaderboard);
    const Shipment shipment = gather_champions(context, Ledger(context.runs(), Ledger::Access::read));
    Parcel parcel = make_parcel(context.problem(), context.accuracy(), shipment.routes, destination, mode);
    if (dry_run_) {
      compile_for_card(context, shipment.routes, destination.gpu);
      return describe(context, parcel);
    }

    Ledger ledger(context.runs(), Ledger::Access::write);
    Courier courier(ledger, context.problem(), context.settings().leaderboard, context.runs());
    if (mode == "leaderboard" && !yes_) confirm(destination);
    compile_for_card(context, shipment.routes, destination.gpu);
    parcel.submission.purpose = "user";
    if (shipment.bench) {
      parcel.submission.bench = shipment.bench->id;
      parcel.submission.local_score = score(*shipment.bench, ledger.champions(*shipment.bench));
    }
    const FileLock turn = courier.take_turn();
    const Submission sent = courier.deliver(parcel);
    const bool passed = sent.report.state == SubmissionState::passed;
    if (sent.report.state == SubmissionState::failed) say(sent.report.log);
    if (context.json()) print_json(submission_json(sent));
    if (!context.json()) (passed ? print : say)(submission_text(sent));
    say("The file is " + (context.runs() / "submissions" / sent.file_name).string());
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

  static int describe(const Context& context, const Parcel& parcel) {
    const Submission& plan = parcel.submission;
    const fs::path file = context.runs() / "submissions/dry_run.py";
    write_file(file, parcel.text);
    const std::string command = fmt::format("popcorn submit {} --leaderboard {} --gpu {} --mode {} --no-tui",
                                            file.string(), plan.board, plan.gpu, plan.mode);
    if (context.json()) {
      print_json({{"dry_run", true}, {"file", file.string()}, {"bytes", parcel.text.size()}, {"command", command}});
    } else {
      print(fmt::format("The file ({} KiB) passes the local checks, and nothing was sent. This would send it:\n{}\n",
                        parcel.text.size() >> 10, command));
    }
    return 0;
  }

  static int list(Context& context) {
    Json all = Json::array();
    for (const Submission& each : Ledger(context.runs(), Ledger::Access::read).submissions(context.problem().name)) {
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
