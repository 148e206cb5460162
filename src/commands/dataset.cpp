#include "commands/dataset.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/tool_json.h"
#include "ledger/json.h"
#include "search/yield.h"
#include "support/error.h"

namespace hone {
namespace {

// In the form of the Chat Completions API, which training libraries read.
Json messages_json(const Prompt& prompt, const Episode& episode) {
  Json all =
      Json::array({{{"role", "system"}, {"content", prompt.system}}, {{"role", "user"}, {"content", prompt.user}}});
  int count = 0;
  for (const Round& round : episode.rounds) {
    if (!round.failure.empty()) continue;
    const size_t said = all.size();
    all.push_back({{"role", "assistant"}, {"content", round.text}});
    for (size_t i = 0; i < round.results.size(); ++i) {
      const std::string id = fmt::format("call_{}", ++count);
      const Json function{{"name", round.calls[i].name}, {"arguments", round.calls[i].arguments}};
      all[said]["tool_calls"].push_back({{"id", id}, {"type", "function"}, {"function", function}});
      all.push_back({{"role", "tool"}, {"tool_call_id", id}, {"content", round.results[i].text}});
    }
    if (!round.remark.empty()) all.push_back({{"role", "user"}, {"content", round.remark}});
  }
  return all;
}

Json tools_json(const Episode& episode) {
  Json all = Json::array();
  for (const Tool& tool : episode.tools) all.push_back({{"type", "function"}, {"function", tool_json<Json>(tool)}});
  return all;
}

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
          {"kind", kind_of(exchange)},
          {"system", call.prompt.system},
          {"prompt", call.prompt.user},
          {"reply", exchange.answer.text},
          {"outcome", json_or_null(exchange.outcome, [](Outcome outcome) { return to_string(outcome); })},
          {"dethroned", exchange.dethroned},
          {"time_us", json_or_null(exchange.time, [](Micros time) { return time.count(); })},
          {"to_beat_us", call.turn.to_beat.count()},
          {"tokens", usage_json(exchange.answer.usage)}};
}

// Texts are read one sample at a time, since a night's prompts do not fit in memory.
int64_t write_samples(const Ledger& ledger, const Bench& bench, const std::function<void(const std::string&)>& write) {
  std::map<int64_t, std::pair<std::vector<CallId>, std::vector<double>>> groups;
  for (const Exchange& exchange : ledger.exchanges(bench.id)) {
    const std::optional<double> reward = reward_of(exchange);
    if (!reward) continue;
    groups[exchange.group].first.push_back(exchange.call.id);
    groups[exchange.group].second.push_back(*reward);
  }
  int64_t count = 0;
  for (const auto& [prompt, group] : groups) {
    const auto& [calls, rewards] = group;
    const std::vector<double> relative = advantages(rewards);
    for (size_t i = 0; i < calls.size(); ++i, ++count) {
      const Exchange exchange = ledger.exchange(calls[i]);
      Json sample = sample_json(exchange, bench);
      if (const std::optional<Episode> episode = ledger.episode(calls[i]))
        sample.update({{"tools", tools_json(*episode)}, {"messages", messages_json(exchange.call.prompt, *episode)}});
      sample.update({{"group", number(calls[0])},
                     {"group_size", calls.size()},
                     {"reward", rewards[i]},
                     {"advantage", relative[i]}});
      write(sample.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n");
    }
  }
  return count;
}

// By its first sample, and by its last whole one, since a user may have added lines of their own.
bool is_dataset(const std::string& head) {
  const auto is_sample = [](std::string_view line) {
    constexpr std::array kKeys{"problem", "system", "prompt", "reply", "reward", "advantage"};
    const Json sample = Json::parse(line, nullptr, false);
    return sample.is_object() && std::ranges::all_of(kKeys, [&](const char* key) { return sample.contains(key); });
  };
  const std::string_view lines = std::string_view(head).substr(0, head.rfind('\n'));
  return is_sample(lines.substr(0, lines.find('\n'))) && is_sample(lines.substr(lines.rfind('\n') + 1));
}

}  // namespace

DatasetResult write_dataset(Project& project, const DatasetRequest& request) {
  const std::unique_ptr<Ledger> ledger = project.open_ledger(Ledger::Access::read);
  std::optional<FileWriter> file;
  if (request.file) {
    project.require_replaceable(*request.file, "a dataset", request.force, is_dataset);
    if (!fs::is_directory(fs::absolute(*request.file).parent_path()))
      throw UsageError("cannot write {}: its folder does not exist", request.file->string());
    file.emplace(*request.file);
  }
  const auto write = [&](const std::string& line) { file ? file->write(line) : request.on_line(line); };
  DatasetResult result;
  for (const Bench& bench : ledger->benches(project.problem().name))
    result.samples += write_samples(*ledger, bench, write);
  if (!file) return result;
  if (result.samples == 0 && !request.force && fs::is_regular_file(*request.file) && !fs::is_empty(*request.file)) {
    throw UsageError("{} has no samples of {}, so {} is left as it is; --force empties it", project.runs().string(),
                     project.problem().name, request.file->string());
  }
  file->commit();
  return result;
}

}  // namespace hone
