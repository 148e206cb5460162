#pragma once

#include <hone/emulator/runtime.h>

#include <functional>
#include <string>

#include "core/outcome.h"
#include "device/emulator/cost_meter.h"
#include "device/emulator/shared_memory.h"
#include "executor/plan.h"

namespace hone::emulator {

// Ends the process with a verdict. Fibers that are stuck cannot be unwound, so nothing is thrown.
[[noreturn]] void give_up(Outcome outcome, const std::string& detail);

// Fills in the functions through which emulated code waits.
void connect(Runtime& runtime);

struct Grid {
  const Launch& launch;
  Runtime& runtime;
  const SharedVariables& variables;
  std::function<void()> body;  // of every thread

  // The number of the call decides the order of blocks, warps and lanes, and the poison. A missing barrier can pass in
  // one order, and a read of unwritten memory with one poison.
  size_t call = 0;

  // Called whenever a thread waits for the previous step (true), or for something else in global memory (false).
  std::function<void(bool)> on_wait = [](bool) {};

  CostMeter* meter = nullptr;  // in a profile
};

// Runs one cluster at a time, or all blocks of a cooperative launch together, and each warp for as long as it can go
// on.
void run_grid(const Grid& grid);

}  // namespace hone::emulator
