#include "support/python.h"

#include <cstdio>

#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kHost =
#include "support/python_host.py.inc"
    ;

}  // namespace

Interpreter find_python() {
  const std::string name = environment_variable("HONE_PYTHON").value_or("python3");
  const std::optional<fs::path> program = contains(name, "/") ? fs::absolute(name) : find_program(name);
  if (!program || !fs::exists(*program)) {
    throw Error("this needs a Python with PyTorch, and {} is not installed; name one in HONE_PYTHON", name);
  }
  Interpreter interpreter{*program};
  for (const char* variable : {"HOME", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYENV_VERSION"}) {
    if (const auto value = environment_variable(variable)) interpreter.environment[variable] = *value;
  }
  return interpreter;
}

Python::Python(const Interpreter& interpreter, const std::map<std::string, std::string>& modules, bool on_gpu)
    : program_(interpreter.program), child_({program_, "-X", "utf8", "-u", "-c", kHost}, [&] {
        Environment environment = scrubbed_environment();
        environment.insert(interpreter.environment.begin(), interpreter.environment.end());
        return environment;
      }()) {
  Message texts;
  for (const auto& [name, text] : modules) texts.insert(texts.end(), {name, text});
  call(on_gpu ? "cuda" : "cpu", std::move(texts));
}

Message Python::call(const std::string& function, Message arguments) {
  arguments.insert(arguments.begin(), function);
  child_.channel().send(arguments);
  std::optional<Message> reply = child_.channel().receive();
  if (!reply || reply->empty()) {
    const std::string ending = child_.end().description;
    throw Error("{} ended ({}): {}", program_, ending, clip(trim(child_.take_output()), 2000));
  }
  std::fputs(printable(child_.take_output()).c_str(), stderr);
  if (!reply->front().empty()) throw PythonError("{}", printable(reply->front()));
  reply->erase(reply->begin());
  return std::move(*reply);
}

}  // namespace hone
