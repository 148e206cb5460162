#include "agent/prompt.h"

#include <gmock/gmock.h>

#include "agent/prompt_files.h"
#include "problem/folder.h"
#include "support/paths.h"

namespace hone::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const size_t kLimit = SearchSettings().prompt_bytes;

Prompt prompt_for(const Problem& problem, const Candidate& kernel, size_t limit = kLimit) {
  const Shape shape = problem.emulated.front().shape;
  const Bench bench{.accuracy = problem.contract.accuracies.front(), .emulated = true, .shapes = {{shape, 1}}};
  PromptContext context{.turn = {.shape = shape}};
  context.parent.proposal.candidate = kernel;
  return PromptWriter(problem, {.emulated = true}, bench, kLimit).write(context, limit);
}

Problem square() { return load_problem(data_root() / "tests/problems/square"); }

TEST(PromptFiles, AreShownUnderTheirNamesWithoutTodaysLibrary) {
  const Problem problem = square();
  Candidate kernel = problem.general.candidate;
  kernel.headers["own.cuh"] = "// ```\nint own;";
  EXPECT_THAT(prompt_for(problem, kernel).user,
              AllOf(HasSubstr("candidate.cu\n```cuda\n" + kernel.source + "```\n"),
                    HasSubstr("own.cuh\n````cuda\n// ```\nint own;\n````\n"), HasSubstr("square.cuh (read-only"),
                    Not(HasSubstr("hone/memory.cuh\n```"))));
  kernel.headers.at("hone/memory.cuh") += "int older;\n";
  EXPECT_THAT(prompt_for(problem, kernel).user, HasSubstr("int older;"));
}

TEST(PromptFiles, AreComparedOneByOne) {
  const Candidate before{"int a;\n", {}, {{"b.cuh", "int b;\n"}, {"same.cuh", "int s;\n"}}};
  const Candidate after{"int a;\n", {}, {{"b.cuh", "int c;\n"}, {"same.cuh", "int s;\n"}, {"new.cuh", "int n;\n"}}};
  EXPECT_THAT(diff_of_files(before, after, {}),
              AllOf(HasSubstr("+++ b.cuh\n"), HasSubstr("-int b;\n+int c;\n"), HasSubstr("+++ new.cuh\n"),
                    Not(HasSubstr("same.cuh")), Not(HasSubstr(kMainFile))));
}

TEST(PromptFiles, AllReachATemplateThatKnowsOnlySource) {
  const Problem problem = square();
  const TempDir folder;
  write_file(folder.path() / "prompts/turn.md", "At {{shape}}:\n{{source}}{{#refine}}Faster.{{/refine}}");
  const fs::path before = fs::current_path();
  fs::current_path(folder.path());
  const Prompt prompt = prompt_for(problem, problem.general.candidate);
  fs::current_path(before);
  EXPECT_THAT(prompt.user, AllOf(HasSubstr("At batch = 2, n = 12:\n" + problem.general.candidate.source),
                                 HasSubstr(problem.headers.at("square.cuh")), HasSubstr("Faster.")));
}

TEST(SystemPrompt, HasTheFamiliesTheRealShapesAndTheCheckerWhereItFits) {
  const Problem problem = square();
  const Prompt whole = prompt_for(problem, problem.general.candidate);
  EXPECT_THAT(whole.system,
              AllOf(HasSubstr("positive, normal"), HasSubstr("- 4x64 positive"), HasSubstr(problem.checker.source)));
  const Prompt shortest = prompt_for(problem, problem.general.candidate, 0);
  EXPECT_THAT(shortest.system, AllOf(HasSubstr("- 4x64 positive"), Not(HasSubstr("HONE_CHECK("))));
  EXPECT_EQ(shortest.user, whole.user);
}

TEST(SystemPrompt, HasTheToleranceAndTheReferenceOfAProblemInPyTorch) {
  Problem problem = square();
  problem.torch =
      TorchSource{.modules = {{"problem", "def reference(a):\n    return a @ a\n"}}, .tolerance = {.rtol = 0.005}};
  EXPECT_THAT(prompt_for(problem, problem.general.candidate).system,
              AllOf(HasSubstr("problem.py\n```python\ndef reference(a):"), HasSubstr("0.005")));
}

TEST(SystemPrompt, LacksThePythonFilesThatTheReferenceDoesNotUse) {
  Problem problem = square();
  problem.torch =
      TorchSource{.modules = {{"problem", "import used\n"}, {"used", "SHOWN = 1\n"}, {"original", "TOKEN = 2\n"}}};
  EXPECT_THAT(prompt_for(problem, problem.general.candidate).system,
              AllOf(HasSubstr("SHOWN"), Not(HasSubstr("TOKEN"))));
}

TEST(SystemPrompt, HasTheLimitsOfTheShapesAndABatchOnlyWhereThereIsOne) {
  Problem problem = square();
  problem.contract.least["n"] = 2;
  EXPECT_THAT(prompt_for(problem, problem.general.candidate).system,
              HasSubstr("must accept any batch.\nIn every shape, n is at least 2."));
  problem.batch_dim.clear();
  EXPECT_THAT(prompt_for(problem, problem.general.candidate).system,
              AllOf(HasSubstr("odd ones too.\n"), Not(HasSubstr("member of the batch"))));
}

TEST(TurnPrompt, TellsWhatPyTorchTakesIfThatIsKnown) {
  const Problem problem = square();
  const Shape shape = problem.benchmarks.front().shape;
  PromptContext context{.turn = {.shape = shape}};
  const Bench bench{.accuracy = problem.contract.accuracies.front(), .shapes = {{shape, 1}}};
  const PromptWriter writer(problem, {}, bench, kLimit);
  EXPECT_THAT(writer.write(context, kLimit).user, Not(HasSubstr("PyTorch")));
  context.target.baselines = {{kEagerBaseline, Micros(30)}, {kCompiledBaseline, Micros(20)}};
  EXPECT_THAT(writer.write(context, kLimit).user,
              HasSubstr("eager PyTorch takes 30.0 µs and torch.compile takes 20.0 µs"));
}

TEST(SystemPrompt, NamesTheWordThatABoardRefusesOnlyForAProblemWithABoard) {
  Problem problem = square();
  problem.board = Board();
  EXPECT_THAT(prompt_for(problem, problem.general.candidate).system, HasSubstr(R"(the word "stream")"));
  problem.board.reset();
  EXPECT_THAT(prompt_for(problem, problem.general.candidate).system, Not(HasSubstr(R"(the word "stream")")));
}

TEST(ShippedChampions, EachFitsADefaultPrompt) {
  for (const std::string& name : problem_names()) {
    const Problem problem = load_problem(find_problem(name));
    for (const ShippedKernel& champion : problem.champions)
      EXPECT_LE(prompt_for(problem, champion.candidate).bytes(), kLimit) << name << " " << champion.file;
  }
}

}  // namespace
}  // namespace hone::test
