#pragma once

// What `ask` and `episode start` share: a prompt for someone outside hone.

#include <optional>
#include <string>
#include <vector>

#include "agent/prompt_context.h"
#include "search/run_context.h"

namespace hone {

struct OutsideCall {
  std::optional<Shape> shape;  // a benchmark shape; otherwise the search chooses
  std::string name;            // of whoever answers
  Audience audience = Audience::model;
  bool may_advise = true;
};

// Records the prompt that a run would send next. The bench must have been seeded.
Call add_outside_call(const RunContext& context, const SearchSettings& settings, const OutsideCall& wanted);

void require_benchmark(const Bench& bench, const Shape& shape);

// The overrides by which a later command finds the problem again.
std::vector<std::string> choice_of_problem(std::vector<std::string> overrides);

}  // namespace hone
