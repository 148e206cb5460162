// `hone problem new` and `import`, and problems whose reference is in PyTorch.
#include "support/paths.h"
#include "support/text.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class Scaffold : public testing::Test {
 protected:
  Scaffold() { space_.share_cache().write("config.yaml", "evaluator: emulator\n"); }

  void change(const std::string& file, const std::string& from, const std::string& to) const {
    ASSERT_THAT(space_.read(file), HasSubstr(from));
    space_.write(file, replace_all(space_.read(file), from, to));
  }

  Workspace space_;
};

TEST_F(Scaffold, NewProblemWorksWithoutPyTorch) {
  space_.environment["HONE_PYTHON"] = "/absent/python";
  EXPECT_TRUE(exited(space_.hone({"problem", "new", "my-op"}), 0, "problem.cu"));
  EXPECT_TRUE(exited(space_.hone({"problem", "check", "my-op"}), 0, "slightly off"));
  EXPECT_TRUE(exited(space_.hone({"export", "--problem", "my-op"}), 0, "my_op and custom_kernel"));
  space_.hone({"problem", "new", "other", "--reference", "torch"});
  EXPECT_TRUE(exited(space_.hone({"problem", "check", "other"}), 1, "HONE_PYTHON"));
}

TEST_F(Scaffold, CheckerThatOnlyTheHostCanCompileIsCaughtWithoutAGpu) {
  ASSERT_TRUE(exited(space_.hone({"problem", "new", "op", "--reference", "cuda"}), 0));
  change("kernels/op/problem.cu", "2 * fmax(", "__builtin_clrsb(width) * fmax(");
  EXPECT_TRUE(exited(space_.hone({"problem", "check", "op"}), 1, "does not compile for a GPU"));
}

TEST_F(Scaffold, NothingIsOverwrittenAndBadNamesAreRefused) {
  space_.write("kernels/mine/notes.md", "mine");
  EXPECT_TRUE(exited(space_.hone({"problem", "new", "mine", "--reference", "cuda"}), 2, "exists already"));
  EXPECT_EQ(space_.read("kernels/mine/notes.md"), "mine");
  for (const char* name : {"", "two words", "..", "1st"})
    EXPECT_EQ(space_.hone({"problem", "new", name, "--reference", "cuda"}).status, 2) << name;
  EXPECT_TRUE(exited(space_.hone({"problem", "new"}), 2, "needs a name"));
  EXPECT_TRUE(exited(space_.hone({"problem", "import", "kernels"}), 2, "kernels is nothing to import"));
}

class InPyTorch : public Scaffold {
 protected:
  void SetUp() override {
    REQUIRE_TORCH();
    ASSERT_TRUE(exited(space_.hone({"problem", "new", "op", "--reference", "torch"}), 0, "problem.py"));
    space_.write("config.yaml", "evaluator: emulator\nproblem: op\n");
  }
};

TEST_F(InPyTorch, NewProblemChecksAndClimbs) {
  EXPECT_TRUE(exited(space_.hone({"problem", "new", "by_default"}), 0, "problem.py"));
  EXPECT_THAT(space_.hone({"problem", "check"}).out,
              AllOf(HasSubstr("the reference"), HasSubstr("the input returned"), testing::Not(HasSubstr("NOT OK"))));
  EXPECT_TRUE(exited(space_.hone({"run", "--attempts", "2"}), 0, "2 attempts"));
}

TEST_F(InPyTorch, ReferenceDecidesWhatIsRight) {
  space_.write("kernels/op/problem.py",
               "\xEF\xBB\xBF# fa\xC3\xA7on\r\ndef reference(x, bias):\r\n    return 3 * (x + bias).relu()\r\n");
  EXPECT_TRUE(exited(space_.hone({"try", "kernels/op/simple.cu"}), 1, "elements are wrong"));
  change("kernels/op/simple.cu", "2 * fmaxf", "3 * fmaxf");
  EXPECT_TRUE(exited(space_.hone({"try", "kernels/op/simple.cu"}), 0, "promoted"));
  change("kernels/op/problem.yaml", "rtol: 1.0e-5", "rtol: 0.1");
  EXPECT_EQ(space_.hone({"problem", "check", "--json"}).json()["checks"].back()["ok"], false);
}

TEST_F(InPyTorch, GeneratorGetsTheValuesThatItNames) {
  space_.write(
      "kernels/op/problem.py",
      space_.read("kernels/op/problem.py") +
          "def generate(rows, width, family, device):\n"
          "    return torch.rand(rows, width, device=device) * (1 if family == 'up' else -1), torch.zeros(width)\n");
  change("kernels/op/simple.cu", "fmaxf(sum, 0)", "sum");
  change("kernels/op/problem.yaml", "batch: rows", "families: [up]");
  EXPECT_TRUE(exited(space_.hone({"try", "kernels/op/simple.cu"}), 0));
  change("kernels/op/problem.yaml", "[up]", "[up, down]");
  EXPECT_TRUE(exited(space_.hone({"try", "kernels/op/simple.cu"}), 1, "down"));
}

TEST_F(InPyTorch, MistakesAreNamedWithTheirLine) {
  for (const auto& [source, words] :
       std::map<std::string, std::string>{{"def reference(x, bias)\n", "problem.py:1"},
                                          {"def reference(x, bias):\n    return y\n", "problem.py:2: NameError"},
                                          {"def solve(x, bias): return x\n", "no function reference()"},
                                          {"def reference(x): return x\n", "gets 2 positional arguments"},
                                          {"def reference(x, bias): return bias\n", "gives out the shape [1]"},
                                          {"def reference(x, bias): return x / 0\n", "NaN or infinity"}}) {
    space_.write("kernels/op/problem.py", source);
    const Result result = space_.hone({"problem", "check"});
    EXPECT_NE(result.status, 0);
    EXPECT_THAT(result.err, HasSubstr(words));
  }
}

TEST_F(InPyTorch, KernelThatIsRightOnlyOnTheProblemsOwnInputsIsWrong) {
  change("kernels/op/simple.cu", "sum != sum ? sum : 2 * fmaxf(sum, 0)", "2 * fminf(fmaxf(sum, 0), 50)");
  EXPECT_TRUE(exited(space_.hone({"try", "kernels/op/simple.cu"}), 1, "64x256 normal+large"));
}

TEST_F(InPyTorch, CheckRefusesAProblemThatCannotTellRightFromWrong) {
  change("kernels/op/problem.yaml", "start: [simple.cu]", "");
  const auto failed = [&](const std::string& source) {
    space_.write("kernels/op/problem.py", "import torch\n" + source);
    const nlohmann::json report = space_.hone({"problem", "check", "--json"}).json();
    EXPECT_EQ(report["scored"]["gpu"], nlohmann::json({"4096x1024 normal"}));
    std::string rows;
    for (const nlohmann::json& row : report["checks"]) {
      if (row["ok"] == false)
        rows += row["candidate"].get<std::string>() + ": " + row["detail"].get<std::string>() + "\n";
    }
    return rows;
  };
  EXPECT_THAT(failed("def reference(x, bias): return (0 * x).sigmoid()\n"), StartsWith("the result of other inputs"));
  EXPECT_THAT(failed("W = torch.randn(1)\ndef reference(x, bias): return W * x\n"),
              HasSubstr("changes from call to call"));

  // Only at the GPU's width is all of `out` under its atol, and the other output would hide that.
  change("kernels/op/problem.yaml", "outputs:", "outputs:\n  sums: {type: f32, dims: [rows]}");
  change("kernels/op/problem.yaml", "atol: 1.0e-6", "atol: 1.0e-6, out: {atol: 1.0e-3}");
  EXPECT_THAT(failed("def reference(x, bias, width): return x.sum(-1), x.tanh() * (256 / width) ** 6\n"),
              AllOf(HasSubstr("out: zeros: 64x1024"), testing::Not(HasSubstr("sums:"))));
}

TEST_F(InPyTorch, ReferenceThatRaisesCostsNoCall) {
  change("kernels/op/problem.yaml", "start: [simple.cu]", "");
  space_.write("kernels/op/problem.py", "def reference(x, bias):\n    return y\n");
  const ModelServer server({chat(whole_file("plain", space_.read("kernels/op/simple.cu")))});
  space_.write("config.yaml",
               space_.read("config.yaml") + "models: [{api: openai-chat, model: m, url: '" + server.url() + "'}]\n");
  EXPECT_TRUE(exited(space_.hone({"run", "--attempts", "2"}), 1, "problem.py:2: NameError"));
  EXPECT_TRUE(server.heard().empty());
}

TEST_F(InPyTorch, ModelWritesTheFirstKernelAndRepairsIt) {
  change("kernels/op/problem.yaml", "start: [simple.cu]", "");
  EXPECT_TRUE(exited(space_.hone({"run"}), 1, "no kernel yet"));
  EXPECT_TRUE(exited(space_.hone({"export"}), 2, "no kernel"));
  const std::string right = space_.read("kernels/op/simple.cu");
  const std::string picky =
      replace_all(right, "  plan.launch", "  if (io.width > 999) return plan.decline();\n  plan.launch");
  const ModelServer server({chat(whole_file("narrow", picky)), chat(whole_file("plain", right))});
  space_.write("config.yaml", space_.read("config.yaml") +
                                  "search: {calls: 1}\nsweep: 0\nmodels: [{api: openai-chat, model: m, url: '" +
                                  server.url() + "'}]\n");
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "2"}), 0, "1 promoted"));
  EXPECT_THAT(server.heard().at(0).user(), HasSubstr("has no kernel yet"));
  EXPECT_THAT(server.heard().at(1).user(), HasSubstr("declines 1000x1023"));
}

class Import : public Scaffold {
 protected:
  void SetUp() override {
    REQUIRE_TORCH();
    fs::copy(data_root() / "tests/tasks", space_.path("tasks"), fs::copy_options::recursive);
  }
};

TEST_F(Import, TaskKeepsItsCasesRankingConventionAndCheck) {
  ASSERT_TRUE(exited(space_.hone({"problem", "import", "tasks/practice/window_py"}), 0, "kernels/window_v1"));
  EXPECT_THAT(space_.read("kernels/window_v1/problem.yaml"),
              AllOf(HasSubstr("shape: [size, span]"), HasSubstr("sums: {type: f32, dims: [size + -1 * span + 1]}"),
                    HasSubstr("takes: [signal, weights, sums], returns: [sums]"), HasSubstr("gpus: [H100, L4]"),
                    HasSubstr("benchmarks:\n  - 2000000x8 rough 0.5\n\n"), HasSubstr("- 1000000x8 flat 2\n")));
  EXPECT_TRUE(exited(space_.hone({"problem", "check", "window_v1"}), 0, "slightly off"));

  space_.write("config.yaml", "evaluator: emulator\nproblem: window_v1\n");
  EXPECT_TRUE(exited(space_.hone({"try", "tasks/window.cu"}), 0, "promoted"));
  space_.write("off.cu", replace_all(space_.read("tasks/window.cu"), "sum = 0", "sum = 1"));
  EXPECT_TRUE(exited(space_.hone({"try", "off.cu"}), 1, "the sums differ"));

  fs::copy(space_.path("tasks/window.cu"), space_.path("kernels/window_v1"));
  change("kernels/window_v1/problem.yaml", "# start: [simple.cu]", "start: [window.cu]");
  ASSERT_TRUE(exited(space_.hone({"export"}), 0));
  EXPECT_THAT(space_.read("submission.py"),
              AllOf(HasSubstr("leaderboard window_v1"), HasSubstr("return data[2]"), testing::Not(HasSubstr("tream"))));
}

TEST_F(Import, OtherRankingsScoreEveryBenchmark) {
  space_.write("tasks/practice/window_py/task.yml",
               space_.read("tasks/practice/window_py/task.yml") + "ranking_by: geom\n");
  ASSERT_TRUE(exited(space_.hone({"problem", "import", "tasks/practice/window_py", "--as", "mine"}), 0));
  EXPECT_THAT(space_.read("kernels/mine/problem.yaml"),
              HasSubstr("benchmarks:\n  - 1000000x8 flat 2\n  - 2000000x8 rough 0.5\n"));
}

TEST_F(Import, NestedDataGivesItsTensorsAndGetsItsSettingsBack) {
  ASSERT_TRUE(exited(space_.hone({"problem", "import", "tasks/practice/masked_py", "--as", "m"}), 0));
  EXPECT_THAT(space_.read("kernels/m/problem.yaml"),
              AllOf(HasSubstr("mask: {type: f32, dims: [rows]}"), HasSubstr("norm_gain: {type: f32, dims: [width]}")));
  EXPECT_THAT(space_.read("kernels/m/problem.py"), HasSubstr("{'masked': False}"));
  space_.write("kernels/m/simple.cu", R"(#include <hone/plan.cuh>
__global__ void scale(const float* x, const float* mask, const float* gain, float* out, int width) {
  const int start = blockIdx.x * width;
  for (int i = 0; i < width; ++i) out[start + i] = x[start + i] * mask[blockIdx.x] * gain[i] / (2 * width);
}
HONE_PLAN(Plan& plan, const MIo& io) {
  plan.launch(kernel("scale"), {.grid = io.rows, .block = 1}, io.x, io.mask, io.norm_gain, io.out, io.width);
})");
  change("kernels/m/problem.yaml", "# start:", "start:");
  EXPECT_TRUE(exited(space_.hone({"problem", "check", "m"}), 0, "simple.cu"));
  EXPECT_TRUE(exited(space_.hone({"export", "--problem", "m", "-o", "-"}), 0,
                     R"(data[1].to(torch.float32), data[2]["norm.gain"].to(torch.float32))"));
}

TEST_F(Import, SettingThatAKernelCouldNotSeeIsRefused) {
  change("tasks/practice/masked_py/reference.py", R"("kind": "plain")", R"("kind": "plain", "masked": masked)");
  EXPECT_TRUE(exited(space_.hone({"problem", "import", "tasks/practice/masked_py"}), 2,
                     "data[3]['masked'] changes from case to case"));
}

TEST_F(InPyTorch, PageThatStartsFromAUsersCudaWorksAsWritten) {
  const std::string page = read_text(data_root() / "docs/pytorch.md");
  size_t end = 0;
  for (const auto& [language, file] : std::vector<std::pair<std::string, std::string>>{
           {"python", "problem.py"}, {"yaml", "problem.yaml"}, {"cuda", "mine.cuh"}, {"cuda", "simple.cu"}}) {
    const size_t start = page.find('\n', page.find("```" + language, end)) + 1;
    end = page.find("```", start) + 3;
    space_.write("kernels/rms_gate/" + file, page.substr(start, end - 3 - start));
  }
  EXPECT_TRUE(exited(space_.hone({"try", "kernels/rms_gate/simple.cu", "--problem", "rms_gate"}), 0, "promoted"));
}

TEST_F(Import, TaskThatHoneCannotExpressLeavesNothingBehind) {
  change("tasks/practice/window_py/reference.py", "return signal, weights,", "return signal, object(),");
  EXPECT_TRUE(exited(space_.hone({"problem", "import", "tasks/practice/window_py"}), 2,
                     "data[1] from generate_input() is a object"));
  EXPECT_FALSE(fs::exists(space_.path("kernels")));
}

}  // namespace
}  // namespace hone::test
