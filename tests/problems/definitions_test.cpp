// The checkers of the problems beyond QR, held against PyTorch and against kernels that cut corners.
#include <gmock/gmock.h>

#include "compile/compiler.h"
#include "measure/harness.h"
#include "measure/requests.h"
#include "problem/folder.h"
#include "support/paths.h"
#include "support/text.h"
#include "tests/fixture/judge.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

std::vector<std::string> beyond_qr() {
  std::vector<std::string> names = problem_names();
  std::erase(names, "qr");
  return names;
}

Program generator_and_checker(const Problem& problem, Device& device, const std::vector<Case>& cases) {
  const Compiler compiler(problem.headers, {device.info().architecture(), true}, shared_cache(), {});
  Build build = compiler.compile_plan(problem.checker, true);
  const std::unique_ptr<Module> plans = device.load(build.program);
  std::vector<std::string> kernels;
  for (const PlanRequest& request : problem_requests(problem.contract, cases, problem.contract.accuracies.back())) {
    std::ranges::copy(decode_plan(plans->plan(encode_request(request, device.info()))).kernels(),
                      std::back_inserter(kernels));
  }
  compiler.compile_kernels(build, kernels);
  return build.program;
}

class Definition : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Each, Definition, testing::ValuesIn(beyond_qr()));

TEST_P(Definition, CheckerPassesWhatPyTorchComputesInEveryFamily) {
  REQUIRE_TORCH();
  const Problem problem = load_problem(find_problem(GetParam()));
  std::vector<Case> cases = problem.small;
  std::ranges::copy(problem.every_family(problem.emulated[0].shape), std::back_inserter(cases));
  std::string arguments = "*inputs";
  for (const std::string& name : problem.contract.arguments()) arguments += ", " + name;
  const TorchSource source{{{"baselines", read_text(data_root() / "benchmarks/baselines.py")},
                            {"problem", fmt::format("import baselines\ndef reference({0}): return baselines.{1}({0})",
                                                    arguments, GetParam())}}};
  TorchReference torch(test_python(), problem.contract, source, false);

  const std::unique_ptr<Device> device = open_emulator({});
  LoadedProgram plans(*device, generator_and_checker(problem, *device, cases));
  Harness harness(*device, {problem.contract, problem.contract.accuracies.back(), 256}, plans,
                  [](Party, const std::string&, size_t) {});
  for (const Case& input : cases) {
    harness.repeat_seeds_of(input);  // LAPACK's errors have a tail, which now and then crosses a tight bound
    const std::vector<std::string> inputs = harness.generate(input);
    for (const Residual& residual : harness.assess(input.shape, inputs, torch.solve(input.shape, inputs))) {
      EXPECT_LE(residual.share, 1) << to_string(input) << ": " << residual.name;
    }
  }
}

// The problem's file with one change, on the problem's own inputs.
Verdict judge_changed(const std::string& problem, const std::string& file, const std::string& from,
                      const std::string& to, const std::optional<Shape>& shape = std::nullopt,
                      const std::string& tier = "") {
  Settings settings;
  settings.accuracy = tier;
  settings.limits.run = Seconds(300);
  Problem unstressed = load_problem(find_problem(problem));
  unstressed.stresses.clear();
  JudgeFixture fixture("emulator", unstressed, settings);
  std::string source = read_text(find_problem(problem) / file);
  for (const auto& [name, text] : fixture.problem().headers)
    source = replace_all(source, "#include \"" + name + "\"", replace_all(text, "#pragma once", ""));
  EXPECT_THAT(source, testing::HasSubstr(from));
  return fixture.judge({replace_all(source, from, to)}, shape);
}

TEST(Shortcut, Fp8WithoutRotationFailsWhereRotationPasses) {
  const Shape shape{{1, 4, 1600, 128, 0}};
  EXPECT_TRUE(
      ended(judge_changed("attention_fp8", "simple.cu", ", true)", ", false)", shape), Outcome::wrong, "overall"));
  EXPECT_TRUE(
      ended(judge_changed("attention_fp8", "simple.cu", ", true)", ", 1)", shape), Outcome::not_faster, "correct"));
}

TEST(Shortcut, SparseAttentionThatKeepsFewerBlocksFails) {
  EXPECT_TRUE(ended(judge_changed("attention_sparse", "simple.cu", "io.percent, 100", "io.percent, 200"),
                    Outcome::wrong, "residual"));
}

TEST(Shortcut, RoundingOnTheWayIsNotLossless) {
  EXPECT_TRUE(ended(judge_changed("dit_swiglu", "simple.cu", "a / (1 + expf(-a))", "float{Bf16(a / (1 + expf(-a)))}"),
                    Outcome::wrong, "rounding"));
}

TEST(Shortcut, CandidateThatTakesItsNeighboursUserFails) {
  EXPECT_TRUE(ended(judge_changed("ikbo_attention", "flash.cu", "user[candidate] == owner", "user[first] == owner"),
                    Outcome::wrong));
}

TEST(Shortcut, ProductThatIsNeverWaitedForFails) {
  EXPECT_TRUE(ended(judge_changed("ikbo_compress", "fused.cu", "wait_for_products<0>(sums);", ""), Outcome::crashed,
                    "without waiting"));
}

TEST(Shortcut, TileThatIsGivenBackEarlyFails) {
  const Verdict verdict = judge_changed(
      "ikbo_compress", "fused.cu",
      "if (j > 0) steps.release(done - 1);\n      }\n      wait_for_products<0>(sums);\n      steps.release(done - 1);",
      "steps.release(done);\n__syncwarp(), __nanosleep(1), __nanosleep(1);\n}\nwait_for_products<0>(sums);",
      Shape{{1, 1, 8, 8, 700, 8}});
  EXPECT_TRUE(ended(verdict, Outcome::wrong));
}

TEST(Shortcut, EigenvaluesThatHaveNotConvergedPassOnlyTheBoardTier) {
  const auto judge = [](const std::string& tier) {
    return judge_changed("eigh", "simple.cu", "kNegligible = 1e-10", "kNegligible = 1e-5", std::nullopt, tier);
  };
  EXPECT_TRUE(ended(judge("board"), Outcome::promoted));
  EXPECT_TRUE(ended(judge("strict"), Outcome::wrong, "equation"));
}

TEST(Shortcut, EigenvaluesInAnotherOrderFail) {
  EXPECT_TRUE(ended(
      judge_changed("eigh", "simple.cu", "!(unsorted[j] > unsorted[i]) : unsorted[j] < unsorted[i]", "true : false"),
      Outcome::wrong, "order"));
}

TEST(Shortcut, EigenvectorsOfZeroMustBeOrthogonalToo) {
  EXPECT_TRUE(
      ended(judge_changed("eigh", "simple.cu", "q[row * n + place] = ", "q[row * n + place] = (unsorted[i] != 0) * "),
            Outcome::wrong, "orthogonality"));
}

TEST(Hopper, BlocksThatTakeSeveralJobsStayRight) {
  for (const auto& [problem, file, shape] : std::vector<std::tuple<std::string, std::string, Shape>>{
           {"attention", "flash.cu", {{1, 3, 300, 64, 1}}},
           {"attention_fp8", "flash.cu", {{1, 3, 300, 128, 1}}},
           {"attention_sparse", "flash.cu", {{1, 1, 1100, 64, 25}}},
           {"ikbo_attention", "flash.cu", {{7, 3, 2, 37, 130, 64}}},
           {"ikbo_compress", "fused.cu", {{3, 2, 129, 264, 330, 65}}}}) {
    EXPECT_TRUE(
        ended(judge_changed(problem, file, "plan.device.multiprocessors", "2", shape), Outcome::not_faster, "correct"))
        << problem;
  }
}

TEST(Lossy, ErrorStandsBesideTheTimeInEveryView) {
  Workspace space;
  space.share_cache().write("config.yaml", "evaluator: emulator\nproblem: attention_sparse\nstart: [simple.cu]\n");
  const auto beside = testing::ContainsRegex("\\(emulated\\) at [0-9]+\\.[0-9]{2}% error");
  EXPECT_THAT(space.hone({"run", "--attempts", "0"}).out, beside);
  for (const std::vector<std::string>& command :
       {std::vector<std::string>{"history"}, {"history", "--csv"}, {"best"}, {"show", "1"}, {"replay"}, {"ask"}}) {
    EXPECT_THAT(space.hone(command).out, beside) << command[0];
  }
  const double error = space.hone({"best", "--json"}).json()["champions"].at(0)["error"];
  EXPECT_THAT(error, testing::AllOf(testing::Gt(0.001), testing::Lt(0.5)));
  EXPECT_EQ(space.hone({"show", "1", "--json"}).json()["shapes"].at(0)["error"], error);
}

}  // namespace
}  // namespace hone::test
