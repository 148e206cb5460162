#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/problem.h"
#include "core/verdict.h"
#include "support/python.h"

namespace hone {

// A problem's problem.py, running in a process of its own. Tensors pass as raw bytes. Throws PythonError.
class TorchReference {
 public:
  // Tries the functions on the source's first cases, so that a mistake in them shows before any candidate is paid for.
  TorchReference(const Interpreter& interpreter, Contract contract, const TorchSource& source, bool on_gpu);

  std::vector<std::string> generate(const Case& input, uint64_t seed);
  std::vector<std::string> solve(const Shape& shape, std::vector<std::string> inputs);

  // The largest error as a share of its tolerance. `tensors` are the inputs, then the outputs.
  Residual grade(const Shape& shape, std::vector<std::string> tensors);

  // The inputs of a stress case, or none if the reference is not sure of its result there. Then the grade of the
  // outputs.
  std::vector<std::string> stress(const Case& input, uint64_t seed, const std::string& batch_dim);
  Residual grade_stressed(std::vector<std::string> outputs);

  // Of one call in a row of `calls`, as Harness::time() measures a kernel. Needs a GPU.
  Micros time(const Case& input, size_t calls, bool compiled);

  // Runs the top level of problem.py again with other random numbers, as another worker would.
  void reload();

 private:
  Message ask(const std::string& function, const Case& input, std::vector<std::string> values);
  [[nodiscard]] Residual residual_from(const Message& reply) const;

  Contract contract_;
  TorchSource source_;
  Python python_;
};

// For running it elsewhere: the problem's modules with hone_reference among them, and a case as that module takes it.
std::map<std::string, std::string> reference_modules(const TorchSource& source);
std::string reference_request(const Contract& contract, const TorchSource& source, const Case& input);

}  // namespace hone
