#include "search/prompt_limits.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace hone {

PromptLimit PromptLimits::of(const LanguageModel& model) const {
  const std::lock_guard lock(mutex_);
  const auto found = lowered_.find(&model);
  return found == lowered_.end() ? PromptLimit{configured_, configured_} : found->second.limit;
}

void PromptLimits::lower(const LanguageModel& model, const Prompt& sent, const Completion& reply) {
  const Overflow& overflow = reply.overflow.value();
  const std::lock_guard lock(mutex_);
  const auto [entry, is_first] = lowered_.try_emplace(&model, Lowered{{configured_, configured_}});
  PromptLimit& limit = entry->second.limit;
  // Prompts differ by a few bytes from turn to turn, and one just short of a refused one would fare no better.
  if (reply.end == Completion::End::too_long) limit.most = std::min(limit.most, sent.bytes() - 1 - sent.bytes() / 50);
  limit.aim = std::min({limit.aim, limit.most, overflow.fitting_bytes});
  limit.cause = overflow.message;
  if (is_first) spdlog::warn("{}: {}. Later prompts leave out what they can", model.settings().model, overflow.message);
}

void PromptLimits::weigh_cut(const LanguageModel& model, bool reply_was_correct) {
  const std::lock_guard lock(mutex_);
  Lowered& lowered = lowered_.at(&model);
  lowered.has_coped = lowered.has_coped || reply_was_correct;
  if (!lowered.has_coped) lowered.limit.most = lowered.limit.aim;
}

}  // namespace hone
