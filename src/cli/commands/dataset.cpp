#include <fstream>
#include <iostream>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "search/yield.h"
#include "support/error.h"

namespace hone::cli {
namespace {

Json sample_json(const Exchange& exchange, const Bench& bench) {
  const Call& call = exchange.call;
  return {{"id", json_or_null(exchange.attempt, [](AttemptId id) { return number(id); })},
          {"problem", bench.problem},
          {"accuracy", bench.accuracy},
          {"device", bench.device},
          {"emulated", bench.emulated},
          {"shape", to_string(call.turn.shape)},
          {"model", call.model},
          {"effort", call.effort},
          {"move", to_string(call.turn.move)},
          {"system", call.prompt.system},
          {"prompt", call.prompt.user},
          {"reply", exchange.answer.text},
          {"outcome", json_or_null(exchange.outcome, [](Outcome outcome) { return to_string(outcome); })},
          {"time_us", json_or_null(exchange.time, [](Micros time) { return time.count(); })},
          {"to_beat_us", call.turn.to_beat.count()},
          {"tokens", usage_json(exchange.answer.usage)}};
}

// Texts are read one sample at a time, since a night's prompts do not fit in memory.
int write_samples(const Ledger& ledger, const Bench& bench, std::ostream& out) {
  std::map<int64_t, std::pair<std::vector<CallId>, std::vector<double>>> groups;
  for (const Exchange& exchange : ledger.exchanges(bench.id)) {
    const std::optional<double> reward = reward_of(exchange);
    if (!reward) continue;
    groups[exchange.group].first.push_back(exchange.call.id);
    groups[exchange.group].second.push_back(*reward);
  }
  int count = 0;
  for (const auto& [prompt, group] : groups) {
    const auto& [calls, rewards] = group;
    const std::vector<double> relative = advantages(rewards);
    for (size_t i = 0; i < calls.size(); ++i, ++count) {
      Json sample = sample_json(ledger.exchange(calls[i]), bench);
      sample.update({{"group", number(calls[0])},
                     {"group_size", calls.size()},
                     {"reward", rewards[i]},
                     {"advantage", relative[i]}});
      out << sample.dump(-1, ' ', true, Json::error_handler_t::replace) << '\n';
    }
  }
  return count;
}

class DatasetCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Write prompts, replies and verified rewards as JSON Lines", "hone dataset -o qr.jsonl");
    flags.option("-o,--output", output_, "The file to write (default: standard output)");
  }

  int run(Context& context) override {
    const Ledger ledger(context.runs(), Ledger::Access::read);
    const std::vector<Bench> benches = ledger.benches(context.problem().name);
    std::ofstream file;
    if (output_) {
      context.require_not_ledger(*output_);
      file.open(*output_);
      if (!file) throw UsageError("cannot write {}: does its folder exist?", *output_);
    }
    std::ostream& out = output_ ? file : std::cout;
    int count = 0;
    for (const Bench& bench : benches) count += write_samples(ledger, bench, out);
    if (!out.flush()) throw Error("cannot write {}", output_.value_or("the output"));
    say(fmt::format("{} samples of {}", count, context.problem().name));
    if (output_ && context.json()) print_json({{"file", *output_}, {"samples", count}});
    return 0;
  }

 private:
  std::optional<std::string> output_;
};

}  // namespace

std::unique_ptr<Command> dataset_command() { return std::make_unique<DatasetCommand>(); }

}  // namespace hone::cli
