#include "cli/episode_view.h"

#include <fmt/core.h>

#include "cli/json_view.h"
#include "cli/terminal.h"
#include "support/json_fields.h"
#include "support/text.h"

namespace hone::cli {
namespace {

std::string round_cost(const Round& round) {
  const Usage& usage = round.usage;
  if (usage.tokens() == 0) return "";
  return fmt::format("{} in ({} cached), {} out, {}", usage.input, usage.cached, usage.output, format_call_cost(usage));
}

// Code is shown as code, and not as a string of JSON.
std::string arguments_text(const std::string& arguments) {
  const Json given = parse_in_order(arguments);
  if (!given.is_object()) return arguments + "\n";
  std::string text;
  for (const auto& entry : given.items()) {
    const std::string value = entry.value().is_string() ? text_of(entry.value()) : compact_text(entry.value());
    text += fmt::format("{}:{}{}\n", entry.key(), contains(value, "\n") ? "\n" : " ", value);
  }
  return text;
}

std::string step_text(const Episode::Step& step) {
  const std::string call =
      fmt::format("\n--- Call {}: {}\n{}", step.number, step.call->name, arguments_text(step.call->arguments));
  if (step.result == nullptr) return call + "--- It is waiting.\n";
  const ToolResult& result = *step.result;
  return call + fmt::format("--- {} in {:.1f} s, {:.1f} s of it on the device\n{}\n", to_string(result.effect),
                            result.duration.count(), result.device_time.count(), result.text);
}

}  // namespace

std::string episode_line(const Episode& episode) {
  return fmt::format("{}: {} calls, {:.1f} GPU seconds; {}", number(episode.id), episode.steps().size(),
                     episode.device_time().count(), episode.ending ? episode.ending->reason : "open");
}

std::string calls_table(const Episode& episode) {
  Table table({">call", "tool", "effect", ">seconds", ">GPU", "tokens", "result"});
  size_t charged = episode.rounds.size();
  for (const Episode::Step& step : episode.steps()) {
    const ToolResult result = step.result != nullptr ? *step.result : ToolResult();
    const bool opens_round = std::exchange(charged, step.round) != step.round;
    table.add({std::to_string(step.number), clip(step.call->name, 20),
               step.result != nullptr ? to_string(result.effect) : "waiting",
               fmt::format("{:.1f}", result.duration.count()), fmt::format("{:.1f}", result.device_time.count()),
               opens_round ? round_cost(episode.rounds[step.round]) : "",
               clip(result.text.substr(0, result.text.find('\n')), 100)});
  }
  return table.text();
}

std::string playback_text(const Episode& episode) {
  std::string text = "Episode " + episode_line(episode) + "\n";
  const std::vector<Episode::Step> steps = episode.steps();
  for (size_t index = 0; index < episode.rounds.size(); ++index) {
    const Round& round = episode.rounds[index];
    if (const std::string cost = round_cost(round); !cost.empty() || !round.text.empty() || !round.failure.empty())
      text += fmt::format("\n=== Message {}{}\n", index + 1, cost.empty() ? "" : ": " + cost);
    if (!round.failure.empty()) text += fmt::format("It never came: {}\n", round.failure);
    if (!trim(round.text).empty()) text += fmt::format("{}\n", trim(round.text));
    for (const Episode::Step& step : steps) text += step.round == index ? step_text(step) : "";
    if (!round.remark.empty()) text += fmt::format("--- {}\n", round.remark);
  }
  return text;
}

std::string tools_text(const std::vector<Tool>& tools) {
  std::string text = "# Your tools\n\nEach takes its arguments as a JSON object.\n";
  for (const Tool& tool : tools) {
    text += fmt::format("\n{}: {}\n", tool.name, tool.description);
    const Json schema = Json::parse(tool.schema);
    for (const auto& entry : schema.at("properties").items()) {
      const bool required = std::ranges::count(items(field(schema, {"required"})), Json(entry.key())) > 0;
      text += fmt::format("- {} ({}{}): {}\n", entry.key(), text_of(entry.value().at("type")),
                          required ? ", required" : "", text_of(entry.value().at("description")));
    }
  }
  return text;
}

}  // namespace hone::cli
