#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compile/job.h"

namespace hone {

// A line of SASS, or a label.
struct Instruction {
  std::string text;                 // "@P0 FFMA R4, R2, R3, R4", or ".L_x_1:"
  int64_t offset = -1;              // from the kernel's start, in bytes; a label has none
  std::vector<std::string> places;  // each as "file:line": where it comes from, and then the calls that lead there
};

// The pass in which nvdisasm lists a cubin. Throws Error, with what to do, if there is no nvdisasm.
Job disassembly_job(const std::string& cubin);

// One kernel of that listing, with the functions that it calls and without the padding at its end.
std::vector<Instruction> read_instructions(std::string_view listing, const std::string& symbol);

}  // namespace hone
