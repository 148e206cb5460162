#include "core/episode.h"

#include <algorithm>
#include <array>

namespace hone {
namespace {

constexpr std::array<std::string_view, 6> kEffectNames{"done", "edited", "passed", "finished", "failed", "refused"};

}  // namespace

std::string to_string(ToolResult::Effect effect) { return std::string(kEffectNames.at(static_cast<size_t>(effect))); }

std::optional<ToolResult::Effect> parse_effect(std::string_view name) {
  const auto* const found = std::ranges::find(kEffectNames, name);
  if (found == kEffectNames.end()) return std::nullopt;
  return static_cast<ToolResult::Effect>(found - kEffectNames.begin());
}

size_t Round::answer_bytes() const {
  size_t bytes = remark.size();
  for (const ToolResult& result : results) bytes += result.text.size();
  return bytes;
}

std::vector<Episode::Step> Episode::steps() const {
  std::vector<Step> all;
  for (size_t index = 0; index < rounds.size(); ++index) {
    const Round& round = rounds[index];
    for (size_t i = 0; i < round.calls.size(); ++i) {
      const ToolResult* result = i < round.results.size() ? &round.results[i] : nullptr;
      all.push_back({static_cast<int>(all.size()) + 1, index, &round.calls[i], result});
    }
  }
  return all;
}

std::optional<Episode::Step> Episode::next_waiting() const {
  const std::vector<Step> all = steps();
  const auto found = std::ranges::find(all, nullptr, &Step::result);
  return found == all.end() ? std::nullopt : std::optional(*found);
}

const Candidate* Episode::last_edit(int64_t up_to) const {
  const Candidate* draft = nullptr;
  for (const Step& step : steps()) {
    if (step.has(ToolResult::Effect::edited) && step.number <= up_to) draft = &step.result->kernel.value();
  }
  return draft;
}

Usage Episode::usage() const {
  Usage total;
  for (const Round& round : rounds) total += round.usage;
  total.unpriced_calls = std::min<int64_t>(total.unpriced_calls, 1);  // an episode counts as one call
  return total;
}

Seconds Episode::device_time() const {
  Seconds total{};
  for (const Step& step : steps()) total += step.result != nullptr ? step.result->device_time : Seconds();
  return total;
}

}  // namespace hone
