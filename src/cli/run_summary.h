#pragma once

#include "cli/context.h"
#include "search/loop.h"

namespace hone::cli {

struct RunSummary {
  Ending ending;
  Spend spend;
  std::optional<Micros> first_score;
  std::string missing_gpu;
};

// What a run says last: why it ended, what it used and found, and what to type next.
void print_summary(const Context& context, const Referee& referee, const RunSummary& summary);

}  // namespace hone::cli
