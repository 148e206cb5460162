#include "search/prompt.h"

#include <algorithm>
#include <kainjow/mustache.hpp>

#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

using kainjow::mustache::data;
using kainjow::mustache::list;
using kainjow::mustache::mustache;
using kainjow::mustache::object;

constexpr size_t kLogLimit = 3000;

std::string read_template(const std::string& name) {
  const fs::path own = fs::path("prompts") / name;
  const fs::path path = fs::exists(own) ? own : data_root() / own;
  std::string text = read_text(path);
  const mustache parsed(text);
  if (!parsed.is_valid()) throw UsageError("{}: {}", path.string(), parsed.error_message());
  return text;
}

std::string render(const std::string& text, const object& values) {
  mustache page(text);
  page.set_custom_escape([](const std::string& raw) { return raw; });
  return page.render(data(values));
}

std::string describe_shape(const Contract& contract, const Shape& shape) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < shape.dims.size(); ++i)
    parts.push_back(fmt::format("{} = {}", contract.dims.at(i), shape.dims[i]));
  return join(parts, ", ");
}

list describe_steps(const Verdict& verdict, const Shape& shape, bool emulated) {
  list steps;
  for (const ShapeResult& result : verdict.shapes) {
    if (result.shape != shape) continue;
    for (const StepTime& step : result.steps) {
      const auto usage = std::ranges::find(verdict.kernels, step.name, &KernelUsage::name);
      const bool known = usage != verdict.kernels.end();
      steps.emplace_back(object{{"name", step.name},
                                {"calls", std::to_string(step.calls)},
                                {"time", format_time(step.total, emulated)},
                                {"registers", known ? std::to_string(usage->registers) : "-"},
                                {"spills", known ? std::to_string(usage->spill_bytes) : "-"}});
    }
  }
  return steps;
}

}  // namespace

PromptWriter::PromptWriter(const Problem& problem, const DeviceInfo& device, const Bench& bench)
    : problem_(problem), emulated_(device.emulated), turn_template_(read_template("turn.md")) {
  const std::string& io = problem.headers.at("hone/io.cuh");
  const size_t start = io.find("struct ");
  system_ = render(read_template("system.md"), {{"title", problem.title},
                                                {"notes", problem.notes},
                                                {"accuracy", bench.accuracy},
                                                {"io", problem.io},
                                                {"io_fields", io.substr(start, io.find("\n\n", start) - start)},
                                                {"library", read_text(data_root() / "kernels/include/README.md")},
                                                {"device", device.name},
                                                {"emulated", device.emulated},
                                                {"architecture", device.architecture()},
                                                {"multiprocessors", std::to_string(device.multiprocessors)},
                                                {"shared_bytes", std::to_string(device.shared_bytes)}});
}

Prompt PromptWriter::write(const Briefing& turn) const {
  const Verdict& verdict = turn.parent.verdict;
  const auto timed = std::ranges::find(verdict.shapes, turn.target.shape, &ShapeResult::shape);
  list recent;
  for (const Attempt& attempt : turn.recent) {
    const bool show_log =
        &attempt == &turn.recent.back() && !is_correct(attempt.verdict.outcome) && !attempt.verdict.log.empty();
    recent.emplace_back(object{{"idea", attempt.proposal.idea},
                               {"outcome", to_string(attempt.verdict.outcome)},
                               {"detail", attempt.verdict.detail},
                               {"has_log", show_log},
                               {"log", clip(attempt.verdict.log, kLogLimit)}});
  }
  return {system_, render(turn_template_, {{"shape", describe_shape(problem_.contract, turn.target.shape)},
                                           {"time", format_time(timed->time, emulated_)},
                                           {"has_floor", turn.target.floor.count() > 0},
                                           {"floor", format_time(turn.target.floor, false)},
                                           {"knobs", to_string(turn.parent.proposal.candidate.knobs)},
                                           {"source", turn.parent.proposal.candidate.source},
                                           {"steps", describe_steps(verdict, turn.target.shape, emulated_)},
                                           {"has_recent", !recent.empty()},
                                           {"recent", recent}})};
}

}  // namespace hone
