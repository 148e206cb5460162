#pragma once

#include <mutex>

#include "model/language_model.h"
#include "search/prompt.h"
#include "search/referee.h"
#include "search/strategy.h"

namespace hone {

// The two halves of a model's turn, which the loop shares with `ask` and `tell`. draft() and shares() are for one
// thread at a time.
class Researcher {
 public:
  Researcher(Referee& referee, const Problem& problem, const SearchSettings& settings);

  // The next prompt, not yet recorded, and for no model in particular.
  Call draft(const std::optional<Shape>& only = std::nullopt);

  // Which of these should answer the last draft.
  size_t choose_model(const std::vector<ModelSettings>& models);

  // Records a reply, and returns the attempt that it makes: judged if the reply yields no file. Advice makes none.
  std::optional<AttemptId> receive(const Call& call, const Completion& reply);

  // Charges the calls that a killed run left open all that they had reserved.
  void write_off_open_calls();

 private:
  std::string counters(const Attempt& attempt, const Shape& shape);

  Referee& referee_;
  const Problem& problem_;
  SearchSettings settings_;
  PromptWriter writer_;
  Climb climb_;
  Random random_;
};

}  // namespace hone
