#pragma once

#include <gtest/gtest.h>

#include "tests/fixture/square.h"

namespace hone::test {

// Runs Python code among the names of an exported file, with a mock for PyTorch and `given` set to the input. Returns
// the JSON of what the code leaves in `result`.
inline nlohmann::json probe(const std::string& exported, const std::string& code, const nlohmann::json& input = {}) {
  const Workspace space;
  space.write("exported.py", exported);
  space.write("code.py", code);
  space.write("input.json", input.dump());
  space.write("probe.py", R"(import json, pathlib, sys, unittest.mock
sys.modules["torch"] = unittest.mock.MagicMock()
import exported
names = vars(exported)
names["given"] = json.loads(pathlib.Path("input.json").read_bytes())
exec(pathlib.Path("code.py").read_bytes(), names)
print(json.dumps(names["result"]))
)");
  const Result result = Running({test_python().program, "probe.py"}, space.path(), space.environment, "").wait();
  EXPECT_EQ(result.status, 0) << result;
  return result.status == 0 ? result.json() : nlohmann::json();
}

}  // namespace hone::test
