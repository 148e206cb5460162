#pragma once

// The second half of a model's turn, which the loop shares with `tell`.

#include <optional>

#include "core/language_model.h"
#include "search/run_context.h"

namespace hone {

// The kernel that a turn's prompt shows and its edits apply to.
Candidate parent_of(const RunContext& context, const Turn& turn);

// A model's proposal of this kernel. It keeps the parent's values of the knobs whose defaults it has not changed.
Proposal proposal_of(const Turn& turn, const std::string& idea, const Candidate& parent, Candidate candidate);

// What a reply proposes: with a rejection if it yields no kernel. Nothing for advice.
std::optional<Proposal> proposal_from(const RunContext& context, const Turn& turn, const Completion& reply);

// Charges the calls that a killed run left open all that they had reserved. Its episodes stay open.
void write_off_open_calls(const RunContext& context);

}  // namespace hone
