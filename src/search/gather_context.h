#pragma once

#include "agent/prompt_context.h"
#include "core/problem.h"
#include "search/search_state.h"

namespace hone {

// `with_history` is false for the control, whose prompts never change.
PromptContext gather(const Ledger& ledger, const Problem& problem, const SearchState& state, const Turn& turn,
                     bool with_history);

}  // namespace hone
