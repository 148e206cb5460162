#pragma once

#include <string>
#include <vector>

#include "core/candidate.h"
#include "core/worker_settings.h"

namespace hone {

enum class CompileTool { nvrtc, host, disassembler };

// Where the host compiler finds the source. Its quoted includes are looked up beside it.
constexpr const char* kSourceFolder = "candidate";

// One pass of a compiler, or of the disassembler, whose source is a cubin and whose image is text.
struct Job {
  CompileTool tool = CompileTool::nvrtc;
  std::string source;
  std::vector<std::string> options;
  std::vector<std::string> kernels;  // whose symbols are wanted
  Headers headers;                   // for the host compiler, by their paths in its folder
};

struct Product {
  std::string image;  // empty if the pass failed
  std::string log;
  std::vector<std::string> symbols;
  std::vector<std::string> waiting;  // the symbols of the kernels that wait for the previous step
};

// Runs the pass in a sandboxed child. Throws a Fault if it runs out of time or the compiler dies.
Product run_job(const Job& job, const Limits& limits);

// The child's side.
int serve_compile();

}  // namespace hone
