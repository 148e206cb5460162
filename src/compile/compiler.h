#pragma once

#include <string>
#include <vector>

#include "compile/cache.h"
#include "compile/diagnostics.h"
#include "compile/disassembly.h"
#include "compile/includes.h"
#include "core/candidate.h"
#include "core/program.h"

namespace hone {

struct Target {
  std::string architecture;  // such as "sm_90a"
  bool emulated = false;     // NVRTC still has to accept the code, and the host compiler makes the images
  bool runs = true;          // on a GPU, whose tools then want line numbers
  bool draft = false;        // only whether it compiles matters, so NVRTC may skip its optimisations
};

// A file on its way through the two passes.
struct Build {
  Candidate candidate;
  bool is_problem = false;
  Program program;
  std::string log;
  Seconds time{};
  std::vector<Slowdown> slowdowns;  // of the kernels that the second pass has compiled
};

// A program that measures its own phases.
struct Instrumented {
  Program program;
  std::vector<std::string> phases;  // their names, by number
};

// The options of every NVRTC pass, apart from the architecture and the include folders.
std::vector<std::string> nvrtc_options();

// Several threads may use it at once. Together they run at most one compiler for each core.
// A file that does not compile throws a Fault.
class Compiler {
 public:
  // Of the problem's `headers`, a file sees only hone's interface. It brings the others with it.
  // Throws Error if NVRTC lacks the target's architecture.
  Compiler(const Headers& headers, Target target, const fs::path& cache_folder, const Limits& limits);

  // The first pass: the plan alone.
  [[nodiscard]] Build compile_plan(const Candidate& candidate, bool is_problem = false) const;

  // The second pass: adds the kernels that a plan has named and the build still lacks, in parallel.
  void compile_kernels(Build& build, std::vector<std::string> kernels) const;

  // The build's plan and kernels again, for Module::costs().
  [[nodiscard]] Instrumented instrument(const Build& build) const;

  // Of a program for a GPU. Throws Error if there is no disassembler.
  [[nodiscard]] std::vector<Instruction> disassemble(const Program& program, const CompiledKernel& kernel) const;

  [[nodiscard]] const std::string& identity() const { return identity_; }

 private:
  [[nodiscard]] Job nvrtc_job(const Build& build, const std::string& tail, std::vector<std::string> kernels) const;
  [[nodiscard]] Product run(const Job& job) const;
  std::vector<Product> run_all(Build& build, const std::vector<Job>& jobs) const;

  Headers library_;
  Headers interface_;
  Target target_;
  Cache cache_;
  Limits limits_;
  std::string identity_;
};

}  // namespace hone
