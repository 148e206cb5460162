#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "cli/text_view.h"
#include "search/referee.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"

namespace hone::cli {
namespace {

class TryCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Judge one hand-written candidate and record it", "hone try my.cu --shape 640x512 --knob kPanel=16");
    flags.required("file", file_, "The candidate, a .cu file");
    flags.option("--shape", shape_, "Judge it at this shape only");
    flags.repeated("--knob", knobs_, "Set a knob, as in kPanel=16");
    flags.flag("--profile", profile_, "Print the time of each step");
    flags.option("--note", note_, "What the candidate tries, for the history");
  }

  int run(Context& context) override {
    const Proposal proposal = read_proposal(context);
    std::vector<ShippedKernel> kernels = context.starting_kernels();
    Ledger ledger(context.runs(), Ledger::Access::write);
    const std::unique_ptr<LocalEvaluator> evaluator = context.open_evaluator();
    const Bench bench = ledger.add_bench(evaluator->bench());
    const Run run = ledger.add_run({.bench = bench.id, .command = "try", .driver = evaluator->device().driver});
    Referee referee(ledger, *evaluator, run, [](const Attempt& attempt) {
      if (attempt.proposal.proposer == "seed") say(attempt_line(attempt));
    });

    // The candidate needs champions to race against, but should not turn out a duplicate of one that was just added.
    const std::string own = fingerprint(proposal.candidate);
    std::erase_if(kernels, [&](const ShippedKernel& kernel) { return fingerprint(kernel.candidate) == own; });
    referee.seed(kernels, core_count(), proposal.shape);
    const Attempt attempt = referee.judge(referee.enter(proposal));

    const auto twin = ledger.find_twin(bench.id, proposal.candidate, proposal.shape, attempt.id);
    const Verdict measured =
        attempt.verdict.outcome == Outcome::duplicate && twin ? ledger.attempt(*twin).verdict : attempt.verdict;
    if (context.json()) {
      print_json(attempt_json(attempt, ledger));
    } else {
      print(attempt_line(attempt) + "\n");
      if (attempt.verdict.outcome == Outcome::duplicate)
        print(fmt::format("That was {}: {}\n", to_string(measured.outcome), measured.detail));
      print(results_text(measured, bench.emulated, profile_));
    }
    return is_correct(measured.outcome) ? 0 : 1;
  }

 private:
  Proposal read_proposal(Context& context) const {
    Proposal proposal{.proposer = "user", .idea = normalize_text(note_.value_or(fs::path(file_).filename()))};
    Candidate& candidate = proposal.candidate;
    candidate.source = read_text(file_, kSourceLimit);
    if (trim(candidate.source).empty())
      throw UsageError("{} is empty; kernels/qr/simple.cu shows what a candidate is", file_);
    if (shape_) proposal.shape = context.shape(*shape_);
    for (const std::string& knob : knobs_) {
      const std::vector<std::string> parts = split(knob, '=');
      const auto value = parts.size() == 2 ? parse_integer(parts[1]) : std::nullopt;
      if (!value) throw UsageError("--knob {}: write it as NAME=INTEGER", knob);
      candidate.knobs[parts[0]] = *value;
    }
    check_knobs(candidate);
    context.accuracy();
    return proposal;
  }

  std::string file_;
  std::optional<std::string> shape_;
  std::optional<std::string> note_;
  std::vector<std::string> knobs_;
  bool profile_ = false;
};

}  // namespace

std::unique_ptr<Command> try_command() { return std::make_unique<TryCommand>(); }

}  // namespace hone::cli
