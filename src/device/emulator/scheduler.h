#pragma once

#include <hone/emulator/runtime.h>

#include <functional>
#include <string>

#include "model/outcome.h"
#include "model/plan.h"

namespace hone::emulator {

// Ends the process with a verdict. Fibers that are stuck cannot be unwound, so nothing is thrown.
[[noreturn]] void give_up(Outcome outcome, const std::string& detail);

// Fills in the functions through which emulated code waits.
void connect(Runtime& runtime);

// Runs `body` as every thread of the launch: one cluster at a time, and each warp for as long as it can go on.
// A missing barrier can pass in one order of blocks, warps and lanes, so callers use `reversed` too.
void run_grid(const Launch& launch, Runtime& runtime, const std::function<void()>& body, bool reversed);

}  // namespace hone::emulator
