#include "tools/open_episode.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "agent/prompt_files.h"
#include "agent/reply.h"
#include "core/includes.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/secrets.h"
#include "support/text.h"
#include "tools/reports.h"

namespace hone {
namespace {

using Effect = ToolResult::Effect;

constexpr int kRepeatReach = 8;  // calls: an agent may have dropped an older result from its memory
constexpr int kSpareCalls = 2;   // beyond the limit, for a `finish` that fails at first
constexpr size_t kResultLimit = 32'000;

std::optional<ToolArguments> arguments_of(const ToolCall& call, const EpisodeTool& tool) {
  try {
    return ToolArguments(tool.definition, call.arguments);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

}  // namespace

Episode stored_episode(const Ledger& ledger, CallId id, bool with_kernels) {
  std::optional<Episode> episode = ledger.episode(id, with_kernels);
  if (!episode) throw UsageError("there is no episode {}; `hone episode list` shows the open ones", number(id));
  return std::move(*episode);
}

OpenEpisode::OpenEpisode(const ToolContext& context, CallId id)
    : context_(context), episode_(stored_episode(context.ledger, id, true)), call_(context.ledger.exchange(id).call) {
  const std::optional<AttemptId> parent = call_.turn.parent;
  parent_ = parent ? context.ledger.attempt(*parent).proposal.candidate : context.problem.general.candidate;
}

void OpenEpisode::add_round(const Round& round) {
  context_.ledger.add_round(episode_.id, round);
  episode_.rounds.push_back(round);
}

const Candidate& OpenEpisode::draft(int64_t after_call) const {
  const Candidate* edited = episode_.last_edit(after_call);
  return edited != nullptr ? *edited : parent_;
}

// Why a call is not run, whatever it would find. Empty if it may run.
std::string OpenEpisode::objection(const Episode::Step& step) const {
  if (episode_.ending) return "The episode is over.";
  const std::string& name = step.call->name;
  const EpisodeTool* tool = find_tool(name);
  if (name != "finish" && step.number > episode_.limits.calls) return "No calls are left, so the episode is over.";
  if (tool == nullptr) {
    std::vector<std::string> names;
    for (const Tool& known : episode_.tools) names.push_back(known.name);
    return fmt::format(R"(There is no tool "{}" ({}).)", clip(name, 60), suggest(clip(name, 60), names));
  }
  if (uses_device(*step.call) && episode_.device_time() >= episode_.limits.device_time)
    return "The episode's GPU time is used. You can still edit, compile and finish.";
  for (const Episode::Step& earlier : episode_.steps()) {
    const bool spoils = earlier.round == step.round && earlier.has(Effect::failed) && earlier.call->name == "edit";
    if (spoils && tool->needs != EpisodeTool::Needs::nothing)
      return fmt::format("Not run, since the edit of call {} failed.", earlier.number);
    if (earlier.round == step.round && name == "finish" && earlier.result != nullptr && earlier.result->is_error())
      return fmt::format("Not run, since call {} failed.", earlier.number);
  }
  const std::optional<int> repeated = repeated_call(step, *tool);
  return repeated ? fmt::format("This repeats call {}, and the draft has not changed since.", *repeated) : "";
}

std::optional<int> OpenEpisode::repeated_call(const Episode::Step& step, const EpisodeTool& tool) const {
  const std::optional<ToolArguments> arguments = arguments_of(*step.call, tool);
  const std::vector<Episode::Step> steps = episode_.steps();
  for (int call = step.number - 1; arguments && call >= std::max(1, step.number - kRepeatReach); --call) {
    const Episode::Step& earlier = steps.at(static_cast<size_t>(call - 1));
    const bool same = earlier.call->name == step.call->name && arguments_of(*earlier.call, tool) == arguments;
    // What `learn` does depends on the calls before it, and not on the draft.
    const bool stands = !earlier.has(Effect::refused) && !(step.call->name == "learn" && earlier.has(Effect::failed));
    if (same && stands) return call;
    if (earlier.has(Effect::edited)) break;
  }
  return std::nullopt;
}

ToolResult OpenEpisode::run(const Episode::Step& step) const {
  if (const std::string why = objection(step); !why.empty()) return {Effect::refused, why};
  const EpisodeTool& tool = *find_tool(step.call->name);
  try {
    const ToolArguments arguments(tool.definition, step.call->arguments);
    return tool.run({context_, episode_, step.number, call_.turn, parent_, draft(step.number), arguments});
  } catch (const UsageError& error) {
    return {Effect::failed, clip(error.what(), 2000)};
  } catch (const Fault& fault) {
    return {is_blameless(fault.outcome) ? Effect::refused : Effect::failed,
            fmt::format("{}: {}\n{}", to_string(fault.outcome), clip(fault.what(), 2000),
                        tools::section("Log:", fault.log))};
  }
}

void OpenEpisode::record(const Episode::Step& step, ToolResult result) {
  const EpisodeLimits& limits = episode_.limits;
  std::string used = fmt::format("call {} of {}, {:.0f} of {:g} GPU seconds", step.number, limits.calls,
                                 (episode_.device_time() + result.device_time).count(), limits.device_time.count());
  if (const double usd = episode_.usage().usd; usd > 0) used += fmt::format(", ${:.2f} of ${:g}", usd, limits.usd);
  if (step.number >= limits.calls && result.effect != Effect::finished) used += "; only `finish` is left";
  result.text = fmt::format("{}\n[{}]", clip(trim(without_secrets(normalize_text(result.text))), kResultLimit), used);
  result.summary = without_secrets(normalize_text(result.summary));
  context_.ledger.add_result(episode_.id, step.number, result);
  episode_.rounds.at(step.round).results.push_back(std::move(result));
}

bool OpenEpisode::uses_device(const ToolCall& call) const {
  const EpisodeTool* tool = find_tool(call.name);
  if (tool == nullptr || tool->needs != EpisodeTool::Needs::device) return false;
  const std::optional<ToolArguments> arguments = arguments_of(call, *tool);
  return arguments && !context_.emulates(*arguments);
}

// A call may overtake those that wait for the device, since each works on the draft of its own moment. A message's
// calls keep their order, and so does a call that reads the results before it or ends the episode.
std::optional<Episode::Step> OpenEpisode::next_to_run() const {
  std::optional<size_t> held_round;
  for (const Episode::Step& step : episode_.steps()) {
    if (step.result != nullptr) continue;
    const bool may_end = step.call->name == "finish" || step.number > episode_.limits.calls;
    if (held_round && (may_end || step.round == held_round)) break;
    const bool lacks_device = context_.tester == nullptr && uses_device(*step.call) && objection(step).empty();
    if (!lacks_device && !(held_round && step.call->name == "learn")) return step;
    held_round = step.round;
  }
  return std::nullopt;
}

// Those of the calls that will use the device, up to the first whose draft is not known yet.
std::vector<OpenEpisode::Variant> OpenEpisode::waiting_variants() const {
  std::vector<Variant> variants;
  for (const Episode::Step& step : episode_.steps()) {
    if (step.result != nullptr) continue;
    if (step.call->name == "edit") break;
    if (!uses_device(*step.call) || !objection(step).empty()) continue;
    try {
      const ToolArguments arguments(find_tool(step.call->name)->definition, step.call->arguments);
      const ToolInput input{context_, episode_, step.number, call_.turn, parent_, draft(step.number), arguments};
      const Variant variant{input.kernel(), tools::tested_shape(input)};
      if (std::ranges::count(variants, variant) == 0) variants.push_back(variant);
    } catch (const UsageError&) {
      continue;  // the call reports it in its turn
    } catch (const Fault&) {
      continue;
    }
  }
  return variants;
}

// Calls run one after another, but their variants can compile side by side while the device would stand idle.
void OpenEpisode::compile_ahead() {
  std::vector<Variant> variants = waiting_variants();
  const auto is_compiled = [&](const Variant& variant) { return std::ranges::count(compiled_ahead_, variant) > 0; };
  if (variants.size() < 2 || std::ranges::all_of(variants, is_compiled)) return;
  parallel_for(variants.size(), core_count(),
               [&](size_t i) { context_.tester->prepare(variants[i].first, variants[i].second); });
  compiled_ahead_ = std::move(variants);
}

void OpenEpisode::run_waiting(const std::function<void(const std::string&)>& on_call) {
  for (end_if_due(); const std::optional<Episode::Step> step = next_to_run(); end_if_due()) {
    throw_if_stopped();
    if (on_call) on_call(clip(step->call->name, 60));
    const Clock::time_point start = Clock::now();
    if (context_.tester != nullptr && uses_device(*step->call)) compile_ahead();
    ToolResult result = run(*step);
    result.duration = Clock::now() - start;
    record(*step, std::move(result));
  }
}

void OpenEpisode::refuse_waiting(const std::string& reason) {
  while (const std::optional<Episode::Step> step = episode_.next_waiting()) record(*step, {Effect::refused, reason});
}

void OpenEpisode::end_if_due() {
  const int most = episode_.limits.calls;
  for (const Episode::Step& step : episode_.steps()) {
    if (step.has(Effect::finished)) end({"finished"});
    const int limit = step.call->name == "finish" ? most + kSpareCalls : most;
    if (step.result != nullptr && step.number > limit) end({fmt::format("its {} calls were used", most)});
  }
}

void OpenEpisode::end(const EpisodeEnding& ending) {
  if (episode_.ending) return;
  context_.ledger.end_episode(episode_.id, ending);
  episode_.ending = ending;
}

std::optional<Candidate> OpenEpisode::kernel_in(const std::string& message) const {
  if (!contains(lowercase(message), "idea:")) return std::nullopt;
  try {
    const Problem& problem = context_.problem;
    return as_judged(candidate_from(message, draft(), problem, shown_headers(draft(), problem)), parent_, problem);
  } catch (const Fault&) {
    return std::nullopt;
  }
}

std::pair<Candidate, std::string> OpenEpisode::handed_in() const {
  const Candidate start = as_judged(parent_, parent_, context_.problem);
  std::optional<Episode::Step> best;
  for (const Episode::Step& step : episode_.steps()) {
    if (step.has(Effect::finished)) return {step.result->kernel.value(), step.result->summary};
    if (!step.has(Effect::passed) || step.result->kernel == start) continue;
    const std::optional<Micros> time = step.result->time, record = best ? best->result->time : std::nullopt;
    if (!record || (time && *time < *record)) best = step;
  }
  const std::vector<Round>& rounds = episode_.rounds;
  if (!rounds.empty() && rounds.back().calls.empty()) {
    if (std::optional<Candidate> kernel = kernel_in(rounds.back().text)) return {*kernel, idea_of(rounds.back().text)};
  }
  std::string said;
  for (const Round& round : rounds | std::views::take(best ? best->round + 1 : rounds.size())) {
    if (std::string line = idea_of(round.text); !line.empty()) said = std::move(line);
  }
  return {best ? best->result->kernel.value() : as_judged(draft(), parent_, context_.problem),
          clip(said.empty() ? "unfinished" : "unfinished: " + said, 200)};
}

Proposal OpenEpisode::proposal() const {
  const EpisodeEnding& ending = episode_.ending.value();
  auto [kernel, idea] = handed_in();
  Proposal proposal{"model", idea, call_.turn.parent, call_.turn.shape};
  if (kernel == as_judged(parent_, parent_, context_.problem)) {
    proposal.rejection = {ending.if_unchanged, "the episode changed nothing: " + ending.reason};
  } else {
    proposal.candidate = std::move(kernel);
  }
  return proposal;
}

}  // namespace hone
