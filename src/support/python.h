#pragma once

#include <map>
#include <string>

#include "support/error.h"
#include "support/process.h"

namespace hone {

// The user's Python, and the variables that it needs to find its packages.
struct Interpreter {
  std::string program;
  Environment environment;
};

// The one that HONE_PYTHON names, else python3. Throws Error if there is none.
Interpreter find_python();

// An exception in the user's code, with its file and line. Trying again would not help.
class PythonError : public UsageError {
 public:
  using UsageError::UsageError;
};

// A Python process that has PyTorch and imports `modules`, by name, from memory. The code in them is the user's own, so
// it runs with their rights. Unless it is `on_gpu` and PyTorch has one, tensors that it asks for on "cuda" are on the
// CPU.
class Python {
 public:
  Python(const Interpreter& interpreter, const std::map<std::string, std::string>& modules, bool on_gpu);

  // Calls "module.function", which takes byte strings and returns a list of them. What it prints goes to stderr.
  Message call(const std::string& function, Message arguments);

 private:
  std::string program_;
  Child child_;
};

}  // namespace hone
