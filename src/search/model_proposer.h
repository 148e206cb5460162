#pragma once

#include <optional>
#include <set>

#include "agent/prompt.h"
#include "search/prompt_limits.h"
#include "search/run_context.h"
#include "search/strategy.h"

namespace hone {

// Chooses what to ask a model next and writes the prompt, for the loop and for `ask`. For one thread at a time.
class ModelProposer {
 public:
  // Throws UsageError if a template does not parse, or if `search.prompt_kb` leaves no room for a kernel.
  ModelProposer(const RunContext& context, const SearchSettings& settings);

  // Which of these should answer next.
  size_t choose_model(const std::vector<ModelSettings>& models);

  // The next call, not yet recorded, and for no model in particular. A kernel that fits no prompt is passed over. If
  // none fits, this throws an Error that says what limit is needed.
  Call draft(const PromptLimit& limit, const std::optional<Shape>& only = std::nullopt, bool may_advise = true);

  // Writes a draft's prompt again, with what the ledger has learnt of its kernel since.
  void revise(Call& call, const PromptLimit& limit) const;

 private:
  [[nodiscard]] Prompt write(const Turn& turn, const PromptLimit& limit) const;

  const RunContext& context_;
  SearchSettings settings_;
  PromptWriter writer_;
  SearchState state_;
  Random random_;
  std::set<AttemptId> reported_;  // champions that the user knows to be too long
};

}  // namespace hone
