#pragma once

#include "support/channel.h"

namespace hone::emulator {

constexpr const char* kPrinted = "printed";
constexpr size_t kMostPrintedBytes = 16 << 10;  // by one call of a plan; the rest is dropped

// From now on, each line of this process's standard output is sent as {kPrinted, TEXT}. So it outlives a crash or a
// hang, and stays apart from the sanitizer's report.
void print_through(Channel& parent);

// Sends an unfinished line too, and lets the next call print as much again.
void finish_printing();

}  // namespace hone::emulator
