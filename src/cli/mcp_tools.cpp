#include "cli/mcp_tools.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/champions_view.h"
#include "cli/episode_view.h"
#include "cli/progress.h"
#include "cli/text_view.h"
#include "commands/history.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

constexpr int64_t kUsualAttempts = 20, kMostAttempts = 200;

const std::vector<ToolDefinition>& own_tools() {
  using enum ToolParameter::Type;
  static const std::vector<ToolDefinition> all{
      {"start",
       "Begins an episode, and gives its task: the problem, the device, the library's manual and what has been tried. "
       "Call it first. The other tools then work on that episode's draft, until `finish`.",
       {{"shape", text, "One of the shapes that `best` lists; otherwise hone chooses"},
        {"episode", integer, "Go on with this open episode instead"}}},
      {"history",
       "Lists the latest attempts and their verdicts.",
       {{"last", integer, "How many; the default is 20"}, {"shape", text, "Only those at this shape"}}},
      {"best", "Shows each shape's champion, and the score."},
      {"replay",
       "Compiles, checks and times the champions again. It records nothing, and can take minutes.",
       {{"attempt", integer, "One attempt in place of the champions"}}},
  };
  return all;
}

std::optional<Shape> shape_argument(Project project, const ToolArguments& arguments) {
  const std::string text = arguments.word("shape");
  return text.empty() ? std::nullopt : std::optional(project.shape(text));
}

std::string episode_heading(const EpisodeState& state) {
  return fmt::format("Episode {}, at {} of {}", number(state.call.id), to_string(state.call.turn.shape),
                     bench_line(state.bench));
}

}  // namespace

mcp::Offer McpTools::offer() {
  mcp::Offer offer{
      "hone makes GPU kernels faster. Call start for a task, improve the draft with the other tools, and call finish "
      "to have it judged. The draft is kept by hone, and is not a file on disk.",
      episode_tools()};
  for (const ToolDefinition& definition : own_tools()) offer.tools.push_back(definition.tool());
  return offer;
}

ToolResult McpTools::call(const ToolCall& call) {
  const auto own = std::ranges::find(own_tools(), call.name, &ToolDefinition::name);
  if (own == own_tools().end()) return in_episode(call);
  const ToolArguments arguments(*own, call.arguments);
  if (call.name == "start") return {.text = start(arguments)};
  if (call.name == "history") return {.text = latest_attempts(arguments)};
  return call.name == "best" ? ToolResult{.text = champions()} : replayed(arguments);
}

ToolResult McpTools::in_episode(const ToolCall& call) {
  std::string opening;
  if (!episode_) {
    const EpisodeState begun = begin(std::nullopt);
    opening = fmt::format("{}, has begun. `start` with episode {} gives its task.\n\n", episode_heading(begun),
                          number(begun.call.id));
  }
  const EpisodeState state = host_->advance(episode_.value(), call, EpisodeHost::DeviceWork::here_or_never);
  ToolResult result = *state.episode.steps().back().result;
  result.text.insert(0, opening);
  if (!state.attempt) return result;
  episode_.reset();
  result.text += state.attempt->judged ? "\nThe verdict: " + attempt_line(*state.attempt)
                                       : "\n`hone episode work` judges it, on a machine with " + state.bench.device;
  return result;
}

// The earlier episode stays the client's if the new one cannot begin.
EpisodeState McpTools::begin(const std::optional<Shape>& shape) {
  if (host_) host_->close_device();
  auto host = std::make_unique<EpisodeHost>(project_, report_attempt);
  EpisodeState state = host->start({shape, client_, Audience::client});
  host_ = std::move(host);
  episode_ = state.call.id;
  return state;
}

EpisodeState McpTools::resume(CallId id) {
  EpisodeState state = read_episode(*project_.read_ledger(), id);
  if (state.episode.ending) throw UsageError("episode {} is over ({})", number(id), state.episode.ending->reason);
  if (episode_ == id) return state;
  auto host = std::make_unique<EpisodeHost>(project_, id, report_attempt);
  host->claim(id);
  host_ = std::move(host);
  episode_ = id;
  return state;
}

std::string McpTools::start(const ToolArguments& arguments) {
  const int64_t open = arguments.integer("episode").value_or(0);
  const EpisodeState state = open != 0 ? resume(CallId{open}) : begin(shape_argument(project_, arguments));
  const Episode& episode = state.episode;
  return fmt::format("{}. You have {} calls and {:g} GPU seconds. `read` shows the draft's files.\n\n{}\n{}{}",
                     episode_heading(state), episode.limits.calls, episode.limits.device_time.count(),
                     state.call.prompt.system, state.call.prompt.user,
                     episode.rounds.empty() ? "" : "\n# Your calls so far\n\n" + calls_table(episode));
}

std::string McpTools::latest_attempts(const ToolArguments& arguments) const {
  const int64_t count = std::clamp<int64_t>(arguments.integer("last").value_or(kUsualAttempts), 1, kMostAttempts);
  const HistoryResult found = history(project_, {.shape = shape_argument(project_, arguments), .limit = count});
  std::string text = fmt::format("The last {} of {} attempts:\n", found.ids.size(), found.total);
  for (const Attempt& attempt : found.ledger->summaries(found.ids)) text += clip(attempt_line(attempt), 400) + "\n";
  return text;
}

std::string McpTools::champions() const {
  Project project = project_;
  const BestResult result = best(project);
  if (!result.bench) return "There are no champions yet. `start` judges the problem's starting kernels.";
  return best_text(result) + (result.problem_changed ? "The problem has changed since these were judged.\n" : "");
}

ToolResult McpTools::replayed(const ToolArguments& arguments) {
  if (host_) host_->close_device();  // a second worker on the card would count as a stranger
  Project project = project_;
  const int64_t id = arguments.integer("attempt").value_or(0);
  const ReplayResult result = replay(project, {id != 0 ? std::optional(AttemptId{id}) : std::nullopt});
  return {result.passed() ? ToolResult::Effect::done : ToolResult::Effect::failed, replay_text(result)};
}

}  // namespace hone::cli
