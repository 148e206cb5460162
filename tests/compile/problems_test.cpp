#include "compile/compiler.h"
#include "config/problem_folder.h"
#include "evaluate/cards.h"
#include "evaluate/suite.h"
#include "evaluate/workbench.h"
#include "support/paths.h"
#include "tests/fixture/court.h"
#include "tests/fixture/workspace.h"

namespace hone::test {
namespace {

// The emulator builds a problem's generator and checker with the host compiler alone.
TEST(Problems, GeneratorsAndCheckersCompileForAGpu) {
  int problems = 0;
  for (const fs::directory_entry& folder : fs::directory_iterator(data_root() / "kernels")) {
    if (!fs::exists(folder.path() / "problem.yaml")) continue;
    SCOPED_TRACE(folder.path());
    const Problem problem = load_problem(folder);
    const hone::Setup setup{.emulated = true, .rules = {problem.contract, problem.contract.accuracies.front()}};
    const Program emulated = Workbench(problem, setup, shared_cache(), this_machine(true))
                                 .problem_program(Suite(problem, false).everything());
    std::vector<std::string> names;
    for (const CompiledKernel& kernel : emulated.kernels) names.push_back(kernel.usage.name);

    const Compiler compiler(problem.headers, {"sm_90a"}, shared_cache(), {});
    Build build = compiler.compile_plan({problem.source}, true);
    compiler.compile_kernels(build, names);
    for (const std::string& name : names) EXPECT_GT(build.program.kernel(name).usage.registers, 0) << name;
    EXPECT_EQ(build.log, "");
    ++problems;
  }
  EXPECT_GT(problems, 0);
}

}  // namespace
}  // namespace hone::test
