#pragma once

#include <string>
#include <vector>

#include "compile/includes.h"
#include "model/settings.h"

namespace hone {

enum class Tool { nvrtc, host };

// One pass of a compiler.
struct Job {
  Tool tool = Tool::nvrtc;
  std::string source;
  std::vector<std::string> options;
  std::vector<std::string> kernels;  // whose symbols are wanted
};

struct Product {
  std::string image;  // empty if the pass failed
  std::string log;
  std::vector<std::string> symbols;
};

// Runs the pass in a sandboxed child. Throws a Fault if it runs out of time or the compiler dies.
Product run_job(const Job& job, const Headers& headers, const Limits& limits);

// The child's side.
int serve_compile();

}  // namespace hone
