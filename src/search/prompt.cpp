#include "search/prompt.h"

#include <algorithm>
#include <kainjow/mustache.hpp>
#include <ranges>
#include <regex>

#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

using kainjow::mustache::data;
using kainjow::mustache::list;
using kainjow::mustache::mustache;
using kainjow::mustache::object;

constexpr size_t kLogLimit = 4000, kChangeLimit = 4000, kAdviceLimit = 4000, kLineLimit = 300;
constexpr size_t kLeastRoom = 3 << 10;

std::string read_template(const std::string& name) {
  const fs::path own = fs::path("prompts") / name;
  const fs::path path = fs::exists(own) ? own : data_root() / own;
  std::string text = read_text(path);
  const mustache parsed(text);
  if (!parsed.is_valid()) throw UsageError("{}: {}", path.string(), parsed.error_message());
  // The library keeps the line break after a section's tag that stands alone, which the standard drops.
  return std::regex_replace(text, std::regex(R"(^(\{\{[#^/]\w+\}\})\n)", std::regex::multiline), "$1");
}

// Mustache takes an empty string for true, so each text and list gets a has_NAME beside it.
std::string render(const std::string& text, const object& values) {
  object all = values;
  for (const auto& [name, value] : values) {
    if (value.is_string()) all.emplace("has_" + name, !value.string_value().empty());
    if (value.is_list()) all.emplace("has_" + name, !value.is_empty_list());
  }
  mustache page(text);
  page.set_custom_escape([](const std::string& raw) { return raw; });
  return page.render(data(all));
}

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

// False if there is nothing left to drop.
bool drop_least_useful(Briefing& briefing, size_t excess) {
  const auto shorten = [](auto& entries, size_t keep) {
    if (entries.size() <= keep) return false;
    entries.pop_back();
    return true;
  };
  const auto cut = [&](std::string& text) {
    if (text.empty()) return false;
    text = text.size() > excess + 64 ? clip(text, text.size() - excess - 1) + "\n" : "";
    return true;
  };
  return shorten(briefing.dead_ends, 0) || shorten(briefing.wins, 0) || shorten(briefing.rivals, 0) ||
         shorten(briefing.recent, 1) || cut(briefing.counters) || cut(briefing.last_change) || cut(briefing.advice) ||
         cut(briefing.other_source) || shorten(briefing.notes, 1) || cut(briefing.source);
}

}  // namespace

PromptWriter::PromptWriter(const Problem& problem, const DeviceInfo& device, const Bench& bench, size_t limit)
    : problem_(problem), emulated_(device.emulated), limit_(limit), turn_template_(read_template("turn.md")) {
  const std::string& io = problem.headers.at("hone/io.cuh");
  const size_t start = io.find("struct ");
  list shapes;
  for (const BenchShape& entry : bench.shapes) shapes.emplace_back(to_string(entry.shape));
  const auto ceiling = [](double rate) { return rate > 0 ? fmt::format("{:.2g}", rate / 1e12) : ""; };
  system_ = render(read_template("system.md"), {{"title", problem.title},
                                                {"notes", problem.notes},
                                                {"accuracy", bench.accuracy},
                                                {"io", problem.io},
                                                {"io_fields", io.substr(start, io.find("\n\n", start) - start)},
                                                {"shapes", shapes},
                                                {"dims", join(problem.contract.dims, " x ")},
                                                {"library", read_text(data_root() / "kernels/include/README.md")},
                                                {"device", device.name},
                                                {"emulated", device.emulated},
                                                {"architecture", device.architecture()},
                                                {"multiprocessors", std::to_string(device.multiprocessors)},
                                                {"shared_bytes", std::to_string(device.shared_bytes)},
                                                {"l2_mib", std::to_string(device.l2_bytes >> 20)},
                                                {"terabytes", ceiling(device.bytes_per_second)}});
  if (system_.size() + kLeastRoom > limit) {
    throw UsageError("the problem and the library alone take {} KiB of a prompt: raise search.prompt_kb to {} or more",
                     system_.size() >> 10, ((system_.size() + kLeastRoom) >> 10) + 1);
  }
}

Prompt PromptWriter::write(Briefing briefing) const {
  const size_t room = limit_ - system_.size() - 1;
  std::string text = render_turn(briefing);
  while (text.size() > room && drop_least_useful(briefing, text.size() - room)) text = render_turn(briefing);
  return {system_, clip(text, room)};
}

std::string PromptWriter::render_turn(const Briefing& briefing) const {
  const Turn& turn = briefing.turn;
  const Attempt& parent = briefing.parent;
  const auto time_of = [&](const Attempt& attempt) {
    const ShapeResult result = result_at(attempt, turn.shape);
    return result.time.count() > 0 ? format_time(result.time, emulated_, result.error) : "";
  };
  list rivals;
  for (const Attempt& rival : briefing.rivals) {
    rivals.emplace_back(object{{"idea", clip(rival.proposal.idea, kLineLimit)}, {"time", time_of(rival)}});
  }
  list notes;
  for (const Note& note : std::views::reverse(briefing.notes)) notes.emplace_back(note.text);
  const Attempt other = briefing.other.value_or(Attempt());
  const Micros time = result_at(parent, turn.shape).time;
  const bool is_first = turn.move == Move::rewrite && time.count() == 0;

  return render(
      turn_template_,
      {{is_first ? "first" : to_string(turn.move), true},
       {"shape", describe_shape(problem_.contract, turn.shape)},
       {"time", time_of(parent)},
       {"to_beat", turn.to_beat < 0.995 * time || time.count() == 0 ? time_or_nothing(turn.to_beat, emulated_) : ""},
       {"floor", time_or_nothing(briefing.target.floor, false)},
       {"gate_use", is_correct(parent.verdict.outcome) ? worst_gate_use(parent.verdict) : ""},
       {"knobs", to_string(parent.proposal.candidate.knobs)},
       {"source", briefing.source},
       {"steps", describe_steps(parent, turn.shape, emulated_)},
       {"counters", briefing.counters},
       {"other_idea", clip(other.proposal.idea, kLineLimit)},
       {"other_time", time_of(other)},
       {"other_outcome", to_string(other.verdict.outcome)},
       {"other_detail", clip(other.verdict.detail, kLogLimit)},
       {"other_log", clip(other.verdict.log, kLogLimit)},
       {"other_source", briefing.other_source},
       {"other_is_diff", briefing.other_is_diff},
       {"not_applied", other.verdict.outcome == Outcome::bad_edit},
       {"last_change", briefing.last_change.size() > kChangeLimit ? "" : briefing.last_change},
       {"recent", describe_exchanges(briefing.recent)},
       {"wins", describe_exchanges(briefing.wins)},
       {"dead_ends", describe_exchanges(briefing.dead_ends)},
       {"rivals", rivals},
       {"advice", clip(trim(briefing.advice), kAdviceLimit)},
       {"user_notes", notes}});
}

}  // namespace hone
