#include "commands/episode.h"

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/episode_view.h"
#include "cli/json_view.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "cli/text_view.h"
#include "core/language_model.h"
#include "core/tool_json.h"
#include "support/error.h"
#include "support/json_fields.h"
#include "support/text.h"

namespace hone::cli {
namespace {

constexpr const char* kWhileCallsWait =
    "If the GPU is on another machine, the calls that need it wait, and are answered later in one batch. Each tests "
    "the draft as it was at that call. The others, and an `emulated` check, answer at once. So make a draft right on "
    "the "
    "emulator first, and put several variants into each batch.\n";

std::string state_name(const EpisodeState& state) {
  return state.waits_for_device() ? "waiting" : state.episode.ending ? "ended" : "open";
}

Json state_json(const EpisodeState& state) {
  return {{"id", number(state.call.id)},
          {"state", state_name(state)},
          {"run", number(state.call.run)},
          {"model", state.call.model},
          {"problem", state.bench.problem},
          {"device", state.bench.device},
          {"shape", to_string(state.call.turn.shape)},
          {"move", to_string(state.call.turn.move)},
          {"attempt", state.has_verdict() ? summary_json(*state.attempt) : Json()}};
}

// The calls that this command has answered, and those that still wait.
std::vector<Episode::Step> news_of(const EpisodeProgress& progress) {
  std::vector<Episode::Step> steps = progress.state.episode.steps();
  std::erase_if(steps, [&](const Episode::Step& step) { return progress.answered_before.contains(step.number); });
  return steps;
}

Json progress_json(const EpisodeProgress& progress) {
  Json out = state_json(progress.state);
  out["calls"] = Json::array();
  for (const Episode::Step& step : news_of(progress)) out["calls"].push_back(step_json(step));
  return out;
}

void present_progress(const Context& context, const EpisodeProgress& progress) {
  const EpisodeState& state = progress.state;
  for (const Episode::Step& step : news_of(progress)) {
    if (step.result != nullptr && !context.json()) print(step.result->text + "\n");
  }
  if (state.has_verdict() && !context.json()) print(attempt_line(*state.attempt) + "\n");
  if (!state.waits_for_device()) return;
  say(fmt::format("Episode {} waits for {}{}. There, run: {}", number(state.call.id), state.bench.device,
                  progress.why_no_device.empty() ? "" : " (" + progress.why_no_device + ")",
                  context.command_line("episode work", false)));
}

class EpisodeCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Advance an episode one call at a time, also where its GPU is on another machine",
                   R"(hone episode step 7 time '{"knobs": "kTile=32"}')");
    flags.required("action", action_, "start, step N TOOL [ARGUMENTS], work, show N, list, end N or drop N");
    flags.option("id", id_, "The episode's number");
    flags.option("tool", tool_, "read, edit, compile, check, time, profile, learn or finish");
    flags.option("arguments", arguments_, "A JSON object, a file that has one, or - for standard input");
    flags.option("--content", content_, "For the tool edit: a file to give as the argument `content`");
    flags.flag("--queue", queue_, "For step and end: leave what needs the device to `episode work`");
    flags.option("--shape", shape_, "For start: work on this benchmark shape");
    flags.option("--as", name_, "For start: who makes the calls, for `hone stats` (default: outside)");
    flags.flag("--prompt", prompt_, "For show: print only the prompt and the tools");
    flags.setting("--seed", "seed", "Makes the choice of shape and move repeatable");
  }

  int run(Context& context) override {
    require_fitting_flags();
    if (action_ == "start") return start(context);
    if (action_ == "work") return work(context);
    if (action_ == "list") return list(context);
    const CallId id{parse_id(id_.value(), "an episode")};
    return action_ == "show" ? show(context, id) : step(context, id);
  }

 private:
  void require_fitting_flags() const {
    const std::vector<std::string> actions{"start", "step", "work", "show", "list", "end", "drop"};
    if (std::ranges::count(actions, action_) == 0)
      throw UsageError(R"(unknown action "{}" ({}))", action_, suggest(action_, actions));
    const bool takes_id = action_ != "start" && action_ != "work" && action_ != "list";
    if (takes_id != id_.has_value())
      throw UsageError("`episode {}` {} an episode's number", action_, takes_id ? "needs" : "does not take");
    if (tool_ && action_ != "step") throw UsageError("only `episode step` takes a tool");
    if (content_ && tool_ != "edit") throw UsageError("--content is only for the tool edit");
    if ((shape_ || name_) && action_ != "start") throw UsageError("--shape and --as are only for `episode start`");
    if (queue_ && action_ != "step" && action_ != "end")
      throw UsageError("--queue is only for `episode step` and `end`");
    if (prompt_ && action_ != "show") throw UsageError("--prompt is only for `episode show`");
  }

  static std::string task_text(const EpisodeState& state) {
    const EpisodeLimits& limits = state.episode.limits;
    return fmt::format("{}\n{}\n{}\nYou have {} calls and {:g} GPU seconds.\n{}", state.call.prompt.system,
                       state.call.prompt.user, tools_text(state.episode.tools), limits.calls,
                       limits.device_time.count(), state.bench.emulated ? "" : kWhileCallsWait);
  }

  static void print_task(const Context& context, const EpisodeState& state) {
    if (!context.json()) return print(task_text(state));
    Json out = state_json(state);
    out.update({{"system", state.call.prompt.system}, {"user", state.call.prompt.user}, {"prompt", task_text(state)}});
    for (const Tool& tool : state.episode.tools) out["tools"].push_back(tool_json<Json>(tool));
    print_json(out);
  }

  int start(Context& context) const {
    EpisodeStartRequest request{.on_seed = report_attempt};
    if (shape_) request.shape = context.shape(*shape_);
    if (name_) request.name = *name_;
    const EpisodeState state = start_episode(context, request);
    print_task(context, state);
    const int64_t id = number(state.call.id);
    say(fmt::format("Episode {}, on {}. Next: {}", id, bench_line(state.bench),
                    context.command_line(fmt::format("episode step {} TOOL 'ARGUMENTS'", id), false)));
    return 0;
  }

  [[nodiscard]] std::string arguments() const {
    std::string text = arguments_.value_or("{}");
    const std::string_view start = trim(text);
    if (!start.empty() && !start.starts_with('{')) text = read_text(text == "-" ? "/dev/stdin" : text, kReplyLimit);
    if (!content_) return text;
    Json given = parse_in_order(text);
    if (!given.is_object()) throw UsageError("the arguments are not a well-formed JSON object");
    given["content"] = read_text(*content_, kSourceLimit);
    return compact_text(given);
  }

  int step(Context& context, CallId id) const {
    using Kind = EpisodeStepRequest::Kind;
    EpisodeStepRequest request{.episode = id, .queue = queue_, .on_seed = report_attempt};
    if (action_ != "step") request.kind = action_ == "end" ? Kind::end : Kind::drop;
    if (tool_) request.call = ToolCall{"", *tool_, arguments()};
    const EpisodeProgress progress = step_episode(context, request);
    if (context.json()) print_json(progress_json(progress));
    present_progress(context, progress);
    const ToolResult* own = tool_ ? news_of(progress).back().result : nullptr;
    return own != nullptr && own->is_error() ? 1 : 0;
  }

  static int work(Context& context) {
    const EpisodeWorkResult result = work_on_episodes(context, report_attempt);
    Json all = Json::array();
    for (const EpisodeProgress& progress : result.episodes) {
      all.push_back(progress_json(progress));
      if (!context.json()) print(fmt::format("=== Episode {}\n", number(progress.state.call.id)));
      present_progress(context, progress);
    }
    if (context.json()) print_json(all);
    if (all.empty()) say("No episode is waiting.");
    return std::ranges::any_of(result.episodes, &EpisodeState::waits_for_device, &EpisodeProgress::state) ? 1 : 0;
  }

  static int list(Context& context) {
    Table table({">episode", ">run", "state", "model", "problem", "shape", ">calls", "device"});
    Json all = Json::array();
    for (const EpisodeState& state : list_episodes(context)) {
      all.push_back(state_json(state));
      table.add({std::to_string(number(state.call.id)), std::to_string(number(state.call.run)), state_name(state),
                 state.call.model, state.bench.problem, to_string(state.call.turn.shape),
                 std::to_string(state.episode.steps().size()), state.bench.device});
    }
    if (context.json()) {
      print_json(all);
    } else {
      all.empty() ? say("No episode is open.") : print(table.text());
    }
    return 0;
  }

  int show(Context& context, CallId id) const {
    const EpisodeState state = read_episode(*context.read_ledger(), id);
    if (prompt_) {
      print_task(context, state);
    } else if (context.json()) {
      Json out = state_json(state);
      out.update(episode_json(state.episode));
      print_json(out);
    } else {
      print(playback_text(state.episode) + (state.has_verdict() ? "\n" + attempt_line(*state.attempt) + "\n" : ""));
    }
    return 0;
  }

  std::string action_;
  std::optional<std::string> id_, tool_, arguments_, content_, shape_, name_;
  bool queue_ = false;
  bool prompt_ = false;
};

}  // namespace

std::unique_ptr<Command> episode_command() { return std::make_unique<EpisodeCommand>(); }

}  // namespace hone::cli
