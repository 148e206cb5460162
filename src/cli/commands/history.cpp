#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "commands/history.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"

namespace hone::cli {
namespace {

constexpr int64_t kTableRows = 2000;
constexpr size_t kPageRows = 500;

// A spreadsheet would run a cell that starts like a formula.
std::string csv_cell(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  std::string text = printable(value.get<std::string>());
  const size_t first = text.find_first_not_of(" \n");
  const bool formula = first != std::string::npos && contains("=+-@\t", text.substr(first, 1));
  if (!formula && text.find_first_of(",;\"\n\t") == std::string::npos) return text;
  return (formula ? "\"'" : "\"") + replace_all(text, "\"", "\"\"") + "\"";
}

// A long history is formatted a page at a time on every core, so that it is never in memory as objects.
template <typename Format>
void print_rows(const Ledger& ledger, const std::vector<AttemptId>& ids, std::string_view separator, Format format) {
  std::vector<std::string> pages((ids.size() + kPageRows - 1) / kPageRows);
  parallel_for(pages.size(), core_count(), [&](size_t i) {
    const auto page = std::span(ids).subspan(i * kPageRows, std::min(kPageRows, ids.size() - i * kPageRows));
    for (const Attempt& attempt : ledger.summaries({page.begin(), page.end()})) {
      if (attempt.id != ids.front()) pages[i] += separator;
      pages[i] += format(summary_json(attempt));
    }
  });
  for (const std::string& page : pages) print(page);
}

void print_csv(const Ledger& ledger, const std::vector<AttemptId>& ids) {
  const std::vector<std::string> columns{"id",    "parent",  "run",      "created_at", "proposer", "model",
                                         "shape", "outcome", "emulated", "usd",        "idea",     "detail"};
  print(join(columns, ",") + "\n");
  print_rows(ledger, ids, "", [&](const Json& summary) {
    std::vector<std::string> cells(columns.size());
    std::ranges::transform(columns, cells.begin(), [&](const std::string& column) {
      return column == "usd" && summary["unpriced_calls"] != 0 ? "" : csv_cell(summary[column]);
    });
    return join(cells, ",") + "\n";
  });
}

void print_array(const Ledger& ledger, const std::vector<AttemptId>& ids) {
  print("[");
  print_rows(ledger, ids, ",", [](const Json& summary) { return "\n  " + json_text(summary, -1); });
  print(ids.empty() ? "]\n" : "\n]\n");
}

Color color_of(Outcome outcome) {
  if (outcome == Outcome::promoted) return Color::green;
  if (outcome == Outcome::not_faster || outcome == Outcome::duplicate) return Color::plain;
  return is_blameless(outcome) ? Color::yellow : Color::red;
}

void print_table(const std::vector<Attempt>& attempts) {
  Table table({">id", ">parent", ">run", "proposer", "outcome", "idea", "detail"});
  for (const Attempt& attempt : attempts) {
    const Proposal& proposal = attempt.proposal;
    table.add({std::to_string(number(attempt.id)), proposal.parent ? std::to_string(number(*proposal.parent)) : "-",
               std::to_string(number(attempt.run)), proposal.proposer, to_string(attempt.verdict.outcome),
               clip(proposal.idea, 40), clip(attempt.verdict.detail, 120)});
  }
  const std::vector<std::string> lines = split_lines(table.text());
  for (size_t i = 0; i < lines.size(); ++i)
    print_line(lines[i], i == 0 ? Color::plain : color_of(attempts[i - 1].verdict.outcome));
}

class HistoryCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("List the attempts, oldest first", "hone history --outcome promoted --shape 640x512");
    flags.option("--run", run_, "Only this run's");
    flags.option("--shape", shape_, "Only those aimed at this shape, or timed there");
    flags.option("--outcome", outcome_, "Only those with this outcome");
    flags.option("--proposer", search_.proposer, "seed, tuner, user, model, or a model's name");
    flags.option("--text,--grep", search_.text, "Only those with this in their idea or detail");
    flags.option("--last", last_, "Only this many, from the end (default: 2000 in a table, else all)");
    flags.flag("--csv", csv_, "Print CSV");
  }

  int run(Context& context) override {
    if (csv_ && context.json()) throw UsageError("choose one of --csv and --json");
    read_filters();
    if (!last_ && !csv_ && !context.json()) search_.limit = kTableRows;
    const HistoryResult found = history(context, search_);
    const Ledger& ledger = *found.ledger;
    if (context.json()) {
      print_array(ledger, found.ids);
    } else if (csv_) {
      print_csv(ledger, found.ids);
    } else if (found.total > 0) {
      print_table(ledger.summaries(found.ids));
      if (!last_ && found.total > kTableRows)
        say(fmt::format("These are the last {} of {}; --last N shows more.", kTableRows, found.total));
    } else if (found.ledger_is_empty) {
      say(fmt::format("There are no attempts in {} yet. Start with: {}", context.runs().string(),
                      context.command_line("run")));
    } else {
      say("No attempt matches.");
    }
    return 0;
  }

 private:
  void read_filters() {
    if (run_) search_.run = RunId{parse_id(*run_, "a run")};
    if (last_) search_.limit = parse_count(*last_, "--last");
    if (shape_) search_.shape = parse_shape(*shape_);
    if (shape_ && !search_.shape) throw UsageError(R"("{}" is no shape; one looks like 640x512)", *shape_);
    if (outcome_) search_.outcome = parse_outcome(*outcome_);
    if (outcome_ && !search_.outcome)
      throw UsageError(R"(unknown outcome "{}" ({}))", *outcome_, suggest(*outcome_, outcome_names()));
  }

  Search search_;
  std::optional<std::string> run_, shape_, outcome_, last_;
  bool csv_ = false;
};

}  // namespace

std::unique_ptr<Command> history_command() { return std::make_unique<HistoryCommand>(); }

}  // namespace hone::cli
