#pragma once

#include <string>
#include <vector>

namespace hone {

// What the assembler reports of one kernel.
struct KernelUsage {
  std::string name;  // with its template arguments
  int registers = 0;
  int spill_bytes = 0;
  int stack_bytes = 0;
  int shared_bytes = 0;  // static only
  bool waits_for_previous_step = false;
};

struct CompiledKernel {
  KernelUsage usage;
  size_t image = 0;  // an index into Program::images
  std::string symbol;
  std::string signature_symbol;
};

// That a profile tells apart: what comes before a kernel's first HONE_PHASE, and one for each name.
constexpr size_t kMostPhases = 64;

// A compiled candidate: cubins for a GPU, shared objects for the emulator.
struct Program {
  std::vector<std::string> images;  // the first holds the plan
  std::vector<CompiledKernel> kernels;

  [[nodiscard]] std::string hash() const;
  [[nodiscard]] const CompiledKernel& kernel(const std::string& name) const;  // throws a bad_plan Fault
};

}  // namespace hone
