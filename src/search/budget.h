#pragma once

#include <optional>
#include <string>

#include "ledger/ledger.h"

namespace hone {

// Which part of the budget leaves no room for another attempt, if any does. `next` is what that attempt may cost.
std::optional<std::string> exhausted(const Budget& budget, const Spend& spend, const Usage& next = {});

// At the rate so far, until the first part of the budget ends. Nothing while that cannot be told.
std::optional<Seconds> time_left(const Budget& budget, const Spend& spend);

}  // namespace hone
