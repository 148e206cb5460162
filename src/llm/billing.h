#pragma once

// What a reply cost, from the counts and sums that servers report in their several ways.

#include "llm/api.h"

namespace hone::llm {

// Reads from a `usage` object what gateways add to any API's: the total of tokens, and the cost in dollars.
void read_totals(const json& counts, Transcript& transcript);

// Whether the server's counts can be taken as they are. Some send none, and some send zeros.
bool is_counted(const Transcript& transcript);

// With cached tokens inside `input`, reasoning inside `output`, and all that is to pay. What the server has not counted
// is estimated, from the text and from the `time` that the exchange took.
Usage usage_of(const Query& query, const Transcript& transcript, Seconds time);

}  // namespace hone::llm
