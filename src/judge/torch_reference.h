#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/problem.h"
#include "support/python.h"

namespace hone {

// A problem's problem.py, running in a process of its own. Tensors pass as raw bytes. Throws PythonError.
class TorchReference {
 public:
  TorchReference(const Interpreter& interpreter, Contract contract, const TorchSource& source, bool on_gpu);

  std::vector<std::string> generate(const Case& input, uint64_t seed);
  std::vector<std::string> solve(const Shape& shape, std::vector<std::string> inputs);

  // The largest error as a share of the tolerance. `tensors` are the inputs, then the outputs.
  double share(const Shape& shape, std::vector<std::string> tensors);

 private:
  Message ask(const std::string& function, const Case& input, std::vector<std::string> values);

  Contract contract_;
  TorchSource source_;
  Python python_;
};

// For running it elsewhere: the problem's modules with hone_reference among them, and a case as that module takes it.
std::map<std::string, std::string> reference_modules(const TorchSource& source);
std::string reference_request(const Contract& contract, const TorchSource& source, const Case& input);

}  // namespace hone
