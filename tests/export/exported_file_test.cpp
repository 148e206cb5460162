// What the exporter writes, as Python reads it.

#include <gmock/gmock.h>

#include "compile/toolkit.h"
#include "export/export.h"
#include "export/runtime_text.h"
#include "export/stamp.h"
#include "problem/folder.h"
#include "support/error.h"
#include "support/text.h"
#include "tests/export/probe.h"

namespace hone::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

class ExportedFile : public testing::Test {
 protected:
  [[nodiscard]] std::string text(const std::vector<Candidate>& candidates, const std::string& board = "") const {
    std::vector<Route> routes;
    for (const Candidate& candidate : candidates) routes.push_back({std::nullopt, candidate, "kernel.cu"});
    return make_export(problem_, "standard", routes, {board, "H100"});
  }

  // `code` may call describe(route, names), which runs the real NVRTC.
  static json compile(const std::string& exported, const std::string& code) {
    return probe(exported, R"(
torch.version.cuda, os.environ["CUDA_HOME"] = given
def describe(route, names):
    return json.loads(ROUTER.compiler.compile(route, names, 90).partition(b"\n")[0])
)" + code,
                 {std::to_string(nvrtc_version().major), cuda_include_folders().front().parent_path().string()});
  }

  Problem problem_ = square_problem();
};

TEST_F(ExportedFile, EachRouteCompilesWithItsOwnVersionOfAHeaderAndNoOther) {
  const auto version = [](int number) {
    return Candidate{fmt::format("#include <hone/plan.cuh>\n#include \"a/outer.cuh\"\n"
                                 "static_assert(kVersion == {} && !__has_include(\"square.cuh\"));\n"
                                 "__global__ void f() {{}}\n",
                                 number),
                     {},
                     {{"a/outer.cuh", "#include \"inner.cuh\"  // common to both\n"},
                      {"a/inner.cuh", fmt::format("constexpr int kVersion = {};\n", number)}}};
  };
  const std::string exported = text({version(1), version(2), version(1)});
  EXPECT_EQ(exported.find("common to both"), exported.rfind("common to both"));
  EXPECT_EQ(compile(exported, R"(
result = [len(describe(route, ["f"])) for route in ROUTES[:2]]
alike = ROUTES[0]._replace(headers=ROUTES[1].headers)
result.append(len(ROUTER.compiler.passes((route, {"f"}) for route in [*ROUTES, alike])))
)"),
            json({1, 1, 3}));
}

TEST_F(ExportedFile, CompilerKeepsPerformanceWarningsAndSeesWhichKernelWaits) {
  const std::string source = R"(#include <hone/plan.cuh>
__global__ void waits() { asm volatile("griddepcontrol.wait;"); }
__noinline__ void finish() { asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"); }
__global__ void serialised(float* d, uint64_t a) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a));
  finish();
}
)";
  const json kernels = compile(text({{source}}), R"(result = describe(ROUTES[0], ["serialised", "waits"]))");
  EXPECT_THAT(kernels.at(0).at("warnings").dump(), HasSubstr("Potential Performance Loss"));
  EXPECT_EQ(kernels.at(0).at("waits"), false);
  EXPECT_EQ(kernels.at(1).at("waits"), true);
}

TEST_F(ExportedFile, KernelWithPhaseMarksCompiles) {
  const std::string source = "#include <hone/plan.cuh>\n__global__ void f() { HONE_PHASE(\"all\"); }\n";
  EXPECT_EQ(compile(text({{source}}), R"(result = len(describe(ROUTES[0], ["f"])))"), 1);
}

TEST_F(ExportedFile, UsersTextStaysText) {
  const std::vector<std::string> texts{"'''\nraise SystemExit\n",
                                       "ends in a quote'",
                                       "ends in \\",
                                       "\"\"\"\\N\\x\n",
                                       "a\r\nb\rc\n",
                                       std::string("a\0b\n", 4),
                                       "\u00e9\u2028\U0001F600\x1b\n",
                                       "\n//!POPCORN leaderboard other\n",
                                       ""};
  Headers headers;
  for (const std::string& content : texts) headers[content + ".cuh"] = content;
  problem_.title = "Rotary encoding: halves\nraise SystemExit\rraise SystemExit";
  for (const char* board : {"", "square"}) {
    const std::string exported = text({{texts[0], {}, headers}}, board);
    EXPECT_THAT(exported, Not(HasSubstr("\n//!POPCORN")));
    EXPECT_EQ(probe(exported, "result = [ROUTES[0].source, ROUTES[0].headers]"), json::array({texts[0], headers}));
  }
}

TEST_F(ExportedFile, FunctionHidesNothingThatTheRuntimeUses) {
  const std::string exported = text({});
  for (const bool is_module : {false, true}) {
    const json used = probe(exported, R"(
import ast, builtins
tree = ast.parse(given)
defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
defined += [node.targets[0].id for node in tree.body if isinstance(node, ast.Assign) and hasattr(node.targets[0], "id")]
assert len(set(defined)) == len(defined), "two of its modules define one name"
defined += [name.name for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom) for name in node.names]
words = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
result = [word for word in words if word.islower() and (word in defined or word in vars(builtins))]
)",
                            runtime_text(false, is_module));
    EXPECT_GT(used.size(), 30);
    problem_.module.name = is_module ? "Model" : "";
    for (const json& name : used) {
      problem_.name = name;
      EXPECT_EQ(function_name(problem_), problem_.name + "_");
    }
  }
  for (const char* name : {"gemm", "solve", "copy", "qr"}) {
    problem_.name = name;
    EXPECT_EQ(function_name(problem_), name);
  }
}

TEST_F(ExportedFile, BoardGetsTheBannedWordFromNoFile) {
  problem_.title = "Streaming square";
  const std::string exported = text({{"\n", {}, {{"a.cuh", "int kept;  // a stream\n"}}}}, "square");
  EXPECT_THAT(lowercase(exported), testing::AllOf(HasSubstr("int kept;"), Not(HasSubstr("stream"))));
  EXPECT_TRUE(is_unedited_export(exported));

  const Candidate named{"\n", {}, {{"a.cuh", "\nint upstream;\n"}}};
  EXPECT_THAT([&] { return text({named}, "square"); }, ThrowsMessage<UsageError>(HasSubstr("a.cuh(2)")));
  EXPECT_THAT(text({named}), HasSubstr("upstream"));
  problem_.contract.inputs[0].name = problem_.call.takes[0] = "upstream";
  EXPECT_THAT([&] { return text({}, "square"); }, ThrowsMessage<UsageError>(HasSubstr("--no-board")));
}

TEST_F(ExportedFile, OnlyTheBoardsFileLeavesOutWhatTheBoardDoesNotWant) {
  problem_ = load_problem(find_problem("cholesky"));
  EXPECT_THAT(text({problem_.general.candidate}, "cholesky"), testing::EndsWith("return outputs[0]\n"));
  EXPECT_THAT(text({problem_.general.candidate}), testing::EndsWith("return outputs[0], outputs[1]\n"));
}

TEST_F(ExportedFile, AnyEditShows) {
  const std::string exported = text({{"int a;\n"}}, "square");
  EXPECT_EQ(authorship_of(exported), Authorship::unedited);
  for (const std::string& edited :
       {exported + "# tuned\n", "import os\n" + exported, exported.substr(0, 400),
        replace_all(exported, "int a;", "int b;"), replace_all(exported, "gpu H100", "gpu L4")}) {
    EXPECT_EQ(authorship_of(edited), Authorship::edited);
  }
  EXPECT_EQ(authorship_of("#!POPCORN gpu H100\n# QR, at the board accuracy tier. Exported by hone 0.1.0.\n"),
            Authorship::unstamped);
  for (const char* own : {"", "def custom_kernel(data): ...\n", "x = 1\n# Exported by hone 0.1.0.\n"}) {
    EXPECT_EQ(authorship_of(own), Authorship::foreign);
  }
}

TEST_F(ExportedFile, SizesAreThoseOfTheJudgeAndAreInvertedExactly) {
  Contract& contract = problem_.contract;
  contract.inputs[0].dims = {"n / 32", "batch * (batch - 1) / 2 + ceil(n / 100)"};
  contract.outputs[0].dims = {"min(batch, n, 7)",  "max(n - (batch - 1), 2)", "n + floor(-batch / 2)",
                              "ceil(0.1 * n * 5)", "floor(n / 49 * 49)",      "64 / (2 / batch)",
                              "-(batch - n) * 2"};
  json given, wanted;
  for (const Shape& shape : std::vector<Shape>{{{3, 1024}}, {{1, 32}}, {{1000, 2'000'000'000}}}) {
    given.push_back(contract.sizes(contract.inputs[0], shape));
    wanted.push_back({shape.dims, contract.sizes(contract.outputs[0], shape)});
  }
  given.push_back({32, 13});             // no batch gives it
  given.push_back({1 << 26, 21474837});  // n would not fit an int
  wanted.insert(wanted.end(), 2, "refused");
  EXPECT_EQ(probe(text({}), R"(
result = []
for sizes in given:
    try:
        d = CONTRACT.read_shape([sizes], [torch.float32], {})
        result.append([[d["batch"], d["n"]], CONTRACT.tensors[1].size(d)])
    except ValueError:
        result.append("refused")
)",
                  given),
            wanted);
}

TEST_F(ExportedFile, RoundedDimensionIsAnArgument) {
  problem_.contract.inputs[0].dims = {"batch", "ceil(n / 32)"};
  problem_.call.takes.emplace_back("n");
  EXPECT_EQ(probe(text({}), R"(
SOLVER.solve = lambda a, **arguments: [CONTRACT.read_shape([a], [torch.float32], arguments)]
result = square([2, 32], n=1000)
)"),
            json({{"batch", 2}, {"n", 1000}}));
  EXPECT_THAT([&] { return text({}, "square"); }, ThrowsMessage<UsageError>(HasSubstr("also takes n")));
}

}  // namespace
}  // namespace hone::test
