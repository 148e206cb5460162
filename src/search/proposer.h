#pragma once

#include <array>
#include <string>

#include "core/attempt.h"

namespace hone {

// Where a proposal comes from. The ledger keeps the name.
enum class Proposer { seed, tuner, model, user };

inline std::string to_string(Proposer proposer) {
  constexpr std::array kNames{"seed", "tuner", "model", "user"};
  return kNames.at(static_cast<size_t>(proposer));
}

inline bool comes_from(const Proposal& proposal, Proposer proposer) { return proposal.proposer == to_string(proposer); }

}  // namespace hone
