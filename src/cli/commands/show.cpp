#include "commands/show.h"
#include "cli/command.h"
#include "cli/episode_view.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "cli/text_view.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

std::vector<std::string> file_names(const Candidate& candidate) {
  std::vector<std::string> names;
  for (const auto& [name, text] : files_of(candidate)) names.emplace_back(name);
  return names;
}

std::string overview(const AttemptRecord& record) {
  const auto& [attempt, bench, run, dethronement, episode] = record;
  const Proposal& proposal = attempt.proposal;
  const Verdict& verdict = attempt.verdict;
  Table table(
      {"attempt", fmt::format("#{} of run {}, {}", number(attempt.id), number(attempt.run), attempt.created_at)});
  const auto row = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) table.add({name, value});
  };
  row("outcome", to_string(verdict.outcome) + ": " + verdict.detail);
  row("dethroned", dethronement.value_or(""));
  row("proposer", proposal.proposer + (proposal.model.empty() ? "" : " " + proposal.model));
  row("idea", proposal.idea);
  row("episode", episode ? episode_line(*episode) : "");
  row("parent", proposal.parent ? fmt::format("#{}", number(*proposal.parent)) : "");
  row("files", proposal.candidate.source.empty() ? "" : join(file_names(proposal.candidate), ", "));
  row("knobs", to_string(proposal.candidate.knobs));
  row("judged as", fmt::format("{}, driver {}, hone {}", bench_line(bench), run.driver, run.hone_version));
  row("took",
      fmt::format("{:.1f} s, {:.1f} s of it compiling", verdict.total_time.count(), verdict.compile_time.count()));
  if (const Usage& usage = proposal.usage; usage.tokens() > 0 || usage.unpriced_calls > 0) {
    row("tokens", fmt::format("{} in ({} cached), {} out ({} reasoning), {}", usage.input, usage.cached, usage.output,
                              usage.reasoning, format_call_cost(usage)));
  }
  return table.text() + (episode ? "\n" + calls_table(*episode) : "") + results_text(verdict, attempt.emulated, true);
}

class ShowCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Show what is known of one attempt", "hone show 12 --source > kernel.cu");
    flags.required("id", id_, "The attempt's number");
    flags.flag("--source", source_, "Print only its main file");
    flags.option("--file", file_, "Print only this one of its files");
    flags.flag("--prompt", prompt_, "Print only the prompt");
    flags.flag("--reply", reply_, "Print only the model's reply");
    flags.flag("--episode", episode_, "Play back the episode that made it: each message, call and result");
  }

  int run(Context& context) override {
    const AttemptRecord record = show(context, AttemptId{parse_id(id_)});
    const Attempt& attempt = record.attempt;
    const Proposal& proposal = attempt.proposal;
    if (context.json()) {
      print_json(attempt_json(record));
    } else if (file_) {
      print_file(proposal.candidate);
    } else if (source_ || prompt_ || reply_ || episode_) {
      if (source_) print_part("source", proposal.candidate.source);
      if (prompt_) print_part("prompt", proposal.prompt);
      if (reply_) print_part("reply", proposal.reply);
      if (episode_) print_part("episode", record.episode ? playback_text(*record.episode) : "");
    } else {
      print(overview(record));
      const char* part = record.episode ? "--episode" : proposal.candidate.source.empty() ? "--reply" : "--source";
      print("\nMore: " + context.command_line(fmt::format("show {} {}", number(attempt.id), part)) + "\n");
    }
    return 0;
  }

 private:
  void print_part(const char* name, const std::string& text) const {
    if (text.empty()) throw UsageError("attempt {} has no {}", id_, name);
    print(text);
  }

  void print_file(const Candidate& candidate) const {
    for (const auto& [name, text] : files_of(candidate)) {
      if (name == file_) return print(text);
    }
    throw UsageError(R"(attempt {} has no file "{}" ({}))", id_, *file_, suggest(*file_, file_names(candidate)));
  }

  std::string id_;
  std::optional<std::string> file_;
  bool source_ = false;
  bool prompt_ = false;
  bool reply_ = false;
  bool episode_ = false;
};

}  // namespace

std::unique_ptr<Command> show_command() { return std::make_unique<ShowCommand>(); }

}  // namespace hone::cli
