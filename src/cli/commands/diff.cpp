#include "support/diff.h"

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "support/error.h"

namespace hone::cli {
namespace {

Attempt attempt_with_code(const Ledger& ledger, AttemptId id) {
  Attempt attempt = ledger.attempt(id);
  if (attempt.proposal.candidate.source.empty()) {
    throw UsageError("attempt {} ({}) has no source; `hone show {} --reply` prints what the model said", number(id),
                     to_string(attempt.verdict.outcome), number(id));
  }
  return attempt;
}

// Each knob that differs, with its two values. A side that lacks it has null.
Json changed_knobs(const KnobValues& before, const KnobValues& after) {
  Json changes = Json::object();
  for (const KnobValues* side : {&before, &after}) {
    for (const auto& [name, value] : *side) {
      const Json pair = Json::array({before.contains(name) ? Json(before.at(name)) : Json(),
                                     after.contains(name) ? Json(after.at(name)) : Json()});
      if (pair[0] != pair[1]) changes[name] = pair;
    }
  }
  return changes;
}

class DiffCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Compare the source and knobs of two attempts, or of one and its parent", "hone diff 3 12");
    flags.required("a", first_, "An attempt's number");
    flags.option("b", second_, "Another's");
  }

  int run(Context& context) override {
    const Ledger ledger(context.runs(), Ledger::Access::read);
    const Attempt after = attempt_with_code(ledger, AttemptId{parse_id(second_.value_or(first_))});
    const std::optional<AttemptId> base = second_ ? AttemptId{parse_id(first_)} : after.proposal.parent;
    if (!base) throw UsageError("attempt {} has no parent; name a second attempt to compare it with", first_);
    const Attempt before = attempt_with_code(ledger, *base);

    const Json knobs = changed_knobs(before.proposal.candidate.knobs, after.proposal.candidate.knobs);
    const std::string hunks = unified_diff(before.proposal.candidate.source, after.proposal.candidate.source);
    if (context.json()) {
      print_json({{"a", number(before.id)}, {"b", number(after.id)}, {"knobs", knobs}, {"diff", hunks}});
      return 0;
    }
    for (const auto& knob : knobs.items()) {
      const auto value = [&](size_t side) { return knob.value()[side].is_null() ? "none" : knob.value()[side].dump(); };
      print(fmt::format("knob {}: {} -> {}\n", knob.key(), value(0), value(1)));
    }
    print(hunks.empty()
              ? "The sources are the same.\n"
              : fmt::format("--- attempt-{}.cu\n+++ attempt-{}.cu\n{}", number(before.id), number(after.id), hunks));
    return 0;
  }

 private:
  std::string first_;
  std::optional<std::string> second_;
};

}  // namespace

std::unique_ptr<Command> diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace hone::cli
