#pragma once

#include "ledger/ledger.h"

namespace hone {

// What calls have brought, for `stats` and `dataset`.

// A share, with its 95% Wilson interval.
struct Rate {
  int count = 0;
  double share = 0, low = 0, high = 1;
};

Rate wilson(int count, int trials);

struct Yield {
  std::string model, effort, move;  // those that do not divide the calls are empty
  std::string kind;                 // "episode" or "single reply"
  int calls = 0;                    // an episode counts as one
  int judged = 0;                   // the calls whose verdict is the model's doing
  Rate correct, promoted;
  double gain = 0;  // the logarithm of the factor by which they improved the score
  Usage usage;
  int64_t tool_calls = 0;
  Seconds device_time{};  // of those
};

struct Division {
  bool by_model = false, by_effort = false, by_move = false, by_kind = false;
};

std::vector<Yield> yields(const Ledger& ledger, const std::vector<Bench>& benches, const Division& division,
                          std::optional<RunId> run);

inline std::string kind_of(const Exchange& exchange) { return exchange.is_episode ? "episode" : "single reply"; }

// 0 for a reply that failed. A correct one earns log2(1 + s), where s is the time to beat over its own, and s counts
// above 1 only if the win was confirmed. Nothing where the outcome is not the model's doing.
std::optional<double> reward_of(const Exchange& exchange);

// Each reward's distance from the mean of its group, in standard deviations. Zero where all are equal.
std::vector<double> advantages(const std::vector<double>& rewards);

}  // namespace hone
