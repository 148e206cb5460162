#include "agent/prompt.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "agent/prompt_template.h"
#include "agent/system_prompt.h"
#include "support/text.h"

namespace hone {
namespace {

using kainjow::mustache::list;
using kainjow::mustache::object;

constexpr size_t kLogLimit = 4000, kChangeLimit = 4000, kAdviceLimit = 4000, kWarningLimit = 2000, kLineLimit = 300;
constexpr size_t kShortLog = 500;  // a repair needs its first error

std::string describe_shape(const Contract& contract, const Shape& shape) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < shape.dims.size(); ++i)
    parts.push_back(fmt::format("{} = {}", contract.dims.at(i), shape.dims[i]));
  return join(parts, ", ");
}

ShapeResult result_at(const Attempt& attempt, const Shape& shape) {
  const auto found = std::ranges::find(attempt.verdict.shapes, shape, &ShapeResult::shape);
  return found == attempt.verdict.shapes.end() ? ShapeResult() : *found;
}

std::string time_or_nothing(Micros time, bool emulated) { return time.count() > 0 ? format_time(time, emulated) : ""; }

list describe_steps(const Attempt& attempt, const Shape& shape, bool emulated) {
  list steps;
  for (const StepTime& step : result_at(attempt, shape).steps) {
    const auto usage = std::ranges::find(attempt.verdict.kernels, step.name, &KernelUsage::name);
    const bool known = usage != attempt.verdict.kernels.end();
    steps.emplace_back(object{{"name", step.name},
                              {"calls", std::to_string(step.calls)},
                              {"time", format_time(step.total, emulated)},
                              {"registers", known ? std::to_string(usage->registers) : "-"},
                              {"spills", known ? std::to_string(usage->spill_bytes) : "-"}});
  }
  return steps;
}

std::string worst_gate_use(const Verdict& verdict) {
  const auto worst = std::ranges::max_element(verdict.cases, {}, &CaseResult::gate_use);
  return worst == verdict.cases.end() ? "" : fmt::format("{:.2g}, on {}", worst->gate_use(), to_string(worst->input));
}

list describe_exchanges(const std::vector<Exchange>& exchanges) {
  list lines;
  for (const Exchange& exchange : std::views::reverse(exchanges)) {
    lines.emplace_back(object{{"idea", clip(exchange.idea, kLineLimit)},
                              {"at", to_string(exchange.call.turn.shape)},
                              {"outcome", exchange.outcome ? to_string(*exchange.outcome) : ""},
                              {"detail", clip(replace_all(exchange.detail, "\n", " "), kLineLimit)}});
  }
  return lines;
}

list describe_lessons(const std::vector<Lesson>& lessons) {
  list lines;
  for (const Lesson& lesson : std::views::reverse(lessons)) {
    lines.emplace_back(object{{"text", lesson.text},
                              {"evidence", lesson.evidence},
                              {"problem", lesson.problem},
                              {"at", to_string(lesson.shape)},
                              {"device", lesson.device}});
  }
  return lines;
}

// False if there is nothing left to drop. The checker's files go late, since the server has them in its cache.
bool drop_least_useful(PromptContext& context, size_t& checker_files) {
  const auto shorten = [](auto& entries, size_t keep) {
    if (entries.size() <= keep) return false;
    entries.pop_back();
    return true;
  };
  const auto drop_file = [&](size_t keep) {
    if (checker_files <= keep) return false;
    --checker_files;
    return true;
  };
  const auto cut = [](std::string& text, size_t keep) {
    if (text.size() <= keep) return false;
    text = keep == 0 ? "" : clip(text, keep);
    return true;
  };
  return shorten(context.dead_ends, 0) || shorten(context.wins, 0) || shorten(context.ancestry, 0) ||
         shorten(context.rivals, 0) || shorten(context.lessons, 0) || drop_file(1) || shorten(context.recent, 1) ||
         cut(context.counters, 0) || cut(context.last_warnings, 0) || cut(context.last_change, 0) ||
         cut(context.advice, 0) || drop_file(0) || cut(context.warnings, 0) || shorten(context.notes, 1) ||
         shorten(context.recent, 0) ||
         (context.other &&
          (cut(context.other->verdict.log, kShortLog) || cut(context.other->verdict.detail, kShortLog)));
}

}  // namespace

PromptWriter::PromptWriter(const Problem& problem, const DeviceInfo& device, const Bench& bench, size_t limit)
    : problem_(problem),
      emulated_(device.emulated),
      systems_(write_system_prompts(problem, device, bench, limit / 3)),
      turn_template_(read_template("turn.md")) {}

Prompt PromptWriter::write(PromptContext context, size_t limit) const {
  const std::string other_diff =
      context.other && context.turn.move == Move::combine
          ? diff_of_files(context.parent.proposal.candidate, context.other->proposal.candidate, problem_)
          : "";
  for (size_t checker_files = context.audience == Audience::model ? systems_.size() - 1 : 0;;) {
    Prompt prompt{systems_.at(checker_files), render_turn(context, other_diff)};
    if (prompt.bytes() <= limit || !drop_least_useful(context, checker_files)) return prompt;
  }
}

std::string PromptWriter::render_turn(const PromptContext& context, const std::string& other_diff) const {
  const Turn& turn = context.turn;
  const Attempt& parent = context.parent;
  const auto time_of = [&](const Attempt& attempt) {
    const ShapeResult result = result_at(attempt, turn.shape);
    return result.time.count() > 0 ? format_time(result.time, emulated_, result.error) : "";
  };
  list rivals;
  for (const Attempt& rival : context.rivals) {
    rivals.emplace_back(object{{"idea", clip(rival.proposal.idea, kLineLimit)}, {"time", time_of(rival)}});
  }
  list notes;
  for (const Note& note : std::views::reverse(context.notes)) notes.emplace_back(note.text);
  list ancestry;
  for (const std::string& idea : std::views::reverse(context.ancestry)) ancestry.emplace_back(clip(idea, kLineLimit));
  const Attempt other = context.other.value_or(Attempt());
  const Micros time = result_at(parent, turn.shape).time;
  const bool is_first = turn.move == Move::rewrite && time.count() == 0;
  std::vector<PromptFile> files = shown_files(parent.proposal.candidate, problem_);
  if (context.audience == Audience::client) files.clear();

  // The kernel to combine with is shown as a diff where that is shorter.
  std::vector<PromptFile> other_files;
  if (turn.move == Move::combine) other_files = shown_files(other.proposal.candidate, problem_);
  const bool other_is_diff = other_diff.size() < concatenated(other_files).size();
  if (other_is_diff) other_files.clear();

  return render_template(
      turn_template_,
      {{is_first ? "first" : to_string(turn.move), true},
       {"shape", describe_shape(problem_.contract, turn.shape)},
       {"time", time_of(parent)},
       {"to_beat", turn.to_beat < 0.995 * time || time.count() == 0 ? time_or_nothing(turn.to_beat, emulated_) : ""},
       {"floor", time_or_nothing(context.target.floor, false)},
       {"baselines", describe_baselines(context.target.baselines)},
       {"gate_use", is_correct(parent.verdict.outcome) ? worst_gate_use(parent.verdict) : ""},
       {"knobs", to_string(parent.proposal.candidate.knobs)},
       {"files", file_values(files)},
       {"source", concatenated(files)},
       {"warnings", clip(trim(context.warnings), kWarningLimit)},
       {"last_warnings", clip(trim(context.last_warnings), kWarningLimit)},
       {"ancestry", ancestry},
       {"steps", describe_steps(parent, turn.shape, emulated_)},
       {"counters", context.counters},
       {"other_idea", clip(other.proposal.idea, kLineLimit)},
       {"other_time", time_of(other)},
       {"other_outcome", to_string(other.verdict.outcome)},
       {"other_detail", clip(other.verdict.detail, kLogLimit)},
       {"other_log", clip(other.verdict.log, kLogLimit)},
       {"other_files", file_values(other_files)},
       {"other_source", other_is_diff ? other_diff : concatenated(other_files)},
       {"other_is_diff", other_is_diff},
       {"not_applied", other.verdict.outcome == Outcome::bad_edit},
       {"last_change", context.last_change.size() > kChangeLimit ? "" : context.last_change},
       {"recent", describe_exchanges(context.recent)},
       {"wins", describe_exchanges(context.wins)},
       {"dead_ends", describe_exchanges(context.dead_ends)},
       {"rivals", rivals},
       {"advice", clip(trim(context.advice), kAdviceLimit)},
       {"lessons", describe_lessons(context.lessons)},
       {"user_notes", notes}});
}

}  // namespace hone
