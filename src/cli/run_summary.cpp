#include "cli/run_summary.h"

#include <fmt/format.h>

#include "cli/json_view.h"
#include "cli/terminal.h"
#include "cli/text_view.h"
#include "support/text.h"

namespace hone::cli {

void print_summary(const Context& context, const Referee& referee, const RunSummary& summary) {
  const auto& [ending, spend, first_score, missing_gpu] = summary;
  const Bench& bench = referee.bench();
  const std::vector<Champion> champions = referee.ledger().champions(bench);
  const std::optional<Micros> last_score = score(bench, champions);
  const double gain = first_score && last_score ? *first_score / *last_score : 0;
  std::map<std::string, int> outcomes;
  for (const Attempt& attempt : referee.ledger().summaries(referee.ledger().search({.run = referee.run().id}).ids)) {
    if (attempt.proposal.proposer != "seed") ++outcomes[to_string(attempt.verdict.outcome)];
  }
  if (context.json()) {
    Json out{{"run", number(referee.run().id)},
             {"ending", ending.reason},
             {"attempts", spend.attempts},
             {"seconds", spend.time.count()},
             {"outcomes", outcomes},
             {"tokens", usage_json(spend.usage)},
             {"usd", spend.usage.usd},
             {"gain", gain > 0 ? Json(gain) : Json()}};
    out.update(champions_json(bench, champions));
    print_json(out);
    return;
  }
  std::vector<std::string> counts;
  for (const auto& [outcome, count] : outcomes) counts.push_back(fmt::format("{} {}", count, outcome));
  print(fmt::format("\nRun {} ended after {}: {}.\n{} attempts{}{}; {} tokens, ${:.2f}\n\n{}", number(referee.run().id),
                    format_duration(spend.time), ending.reason, spend.attempts, counts.empty() ? "" : ": ",
                    join(counts, ", "), spend.usage.tokens(), spend.usage.usd, champions_text(bench, champions)));
  if (first_score && gain > 0)
    print(fmt::format("gain: {:.2f}x, from {}\n", gain, format_time(*first_score, bench.emulated)));
  if (bench.emulated) print("\n" + emulation_notice(missing_gpu));
  if (context.settings().models.empty()) {
    print("To add a model, pass `--model anthropic/NAME` or fill in `models` in config.yaml; see docs/models.md.\n");
  }
  const std::string next = bench.emulated ? "history" : "export -o submission.py";
  print("\nTo browse it: " + context.command_line("serve", false) +
        "\nNext: " + context.command_line(ending.failed ? "run --resume" : next) + "\n");
}

}  // namespace hone::cli
