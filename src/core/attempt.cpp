#include "core/attempt.h"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include "support/text.h"

namespace hone {

Usage& Usage::operator+=(const Usage& other) {
  input += other.input;
  cached += other.cached;
  output += other.output;
  reasoning += other.reasoning;
  usd += other.usd;
  unpriced_calls += other.unpriced_calls;
  return *this;
}

std::string format_cost(const Usage& usage) {
  if (usage.unpriced_calls == 0) return fmt::format("${:.2f}", usage.usd);
  if (usage.usd == 0) return "unknown cost";
  return fmt::format("${:.2f} and {} call{} of unknown cost", usage.usd, usage.unpriced_calls,
                     usage.unpriced_calls == 1 ? "" : "s");
}

std::string format_call_cost(const Usage& usage) {
  return usage.unpriced_calls > 0 ? format_cost(usage) : fmt::format("${:.4f}", usage.usd);
}

std::string describe_baselines(const Baselines& baselines) {
  std::vector<std::string> parts;
  for (const auto& [name, time] : baselines) parts.push_back(name + " takes " + format_time(time, false));
  return join(parts, " and ");
}

std::string bench_line(const Bench& bench) {
  return fmt::format("{} at {} accuracy on {}{} ({})", bench.problem, bench.accuracy, bench.emulated ? "the " : "",
                     bench.device, bench.compiler);
}

std::string describe_change(const Bench& before, const Bench& after) {
  std::vector<std::string> changes;
  const auto compare = [&](const char* what, const std::string& was, const std::string& is) {
    if (was != is) changes.push_back(fmt::format("the {} is {}, not {}", what, is, was));
  };
  const auto shapes = [](const Bench& bench) {
    std::vector<std::string> names;
    for (const BenchShape& entry : bench.shapes) names.push_back(to_string(entry.shape));
    return join(names, " ");
  };
  if (before.version != after.version) {
    changes.push_back(fmt::format(
        "the definition of {} has changed (its tensors, cases, tolerance, reference or checker)", after.problem));
  }
  compare("list of timed shapes", shapes(before), shapes(after));
  compare("tier", before.accuracy, after.accuracy);
  compare("device", before.device, after.device);
  compare("compiler", before.compiler, after.compiler);
  return join(changes, "; ");
}

const Champion* champion_of(const std::vector<Champion>& champions, const Shape& shape) {
  const auto found = std::ranges::find(champions, shape, &Champion::shape);
  return found == champions.end() ? nullptr : &*found;
}

std::optional<double> worst_error(const std::vector<Champion>& champions) {
  std::optional<double> worst;
  for (const Champion& champion : champions) worst = std::max(worst, champion.error);
  return worst;
}

std::optional<Micros> score(const Bench& bench, const std::vector<Champion>& champions) {
  double logs = 0;
  int cases = 0;
  for (const BenchShape& entry : bench.shapes) {
    const Champion* champion = champion_of(champions, entry.shape);
    if (champion == nullptr) return std::nullopt;
    logs += entry.weight * std::log(champion->time.count());
    cases += entry.weight;
  }
  return Micros(std::exp(logs / cases));
}

}  // namespace hone
