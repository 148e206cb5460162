#include <gmock/gmock.h>

#include <random>

#include "agent/edits.h"
#include "agent/reply.h"
#include "core/outcome.h"
#include "support/text.h"
#include "tests/fixture/model_server.h"

namespace hone::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kParent = "int a = 1;\n  int total = a + 2;\nreturn;\nreturn;\n";
constexpr const char* kFile = "__global__ void k() {}\nHONE_PLAN(Plan& plan, const Qr& io) {}\n";

std::string result_of(const std::string& reply, const std::string& parent = kParent) {
  try {
    return candidate_from(reply, {parent}, {}, {}).source;
  } catch (const Fault& fault) {
    return to_string(fault.outcome) + ": " + fault.what() + "\n" + fault.log;
  }
}

std::string edited(const std::string& source, const std::vector<Edit>& edits) {
  const Problem problem;
  EditedFiles draft({source}, problem, {});
  apply_edits(draft, edits);
  return draft.text(kMainFile);
}

std::string fenced(const std::string& code, const std::string& tag = "cuda") {
  return "```" + tag + "\n" + code + "```\n";
}

std::string with_prefix(const std::string& prefix, const std::string& text) {
  std::string result;
  for (const std::string& line : split_lines(text)) result += prefix + line + "\n";
  return result;
}

// A kernel in three parts, of which replies quote some.
constexpr const char* kTop = "#include <hone/plan.cuh>\nconstexpr int kBlock = 64;\n";
constexpr const char* kKernel = "__global__ void twice(float* x) {\n  x[threadIdx.x] *= 2;\n}\n";
constexpr const char* kPlan =
    "HONE_PLAN(Plan& plan, const Rows& io) {\n  plan.launch(kernel(\"twice\"), {1, kBlock}, io.x);\n}\n";

std::string kernel_with(const std::string& block) { return replace_all(kTop, "64", block) + kKernel + kPlan; }

TEST(Edits, MissingSearchTextNamesTheNearestMatch) {
  EXPECT_THAT(result_of(edit("x", "int total = a + 3;", "")),
              AllOf(StartsWith("bad_edit"), HasSubstr("int total = a + 2;")));
}

TEST(Edits, AllBlocksApplyOrNone) {
  EXPECT_THAT(result_of(edit("x", "int a = 1;", "int a = 2;") + edit("y", "absent", "")), StartsWith("bad_edit"));
}

TEST(Edits, SpacesAndIndentationDoNotMatter) {
  EXPECT_EQ(result_of(edit("x", "\tint  total = a + 2; ", "  int total = 3;")),
            "int a = 1;\n  int total = 3;\nreturn;\nreturn;\n");
}

TEST(Edits, AmbiguousMatchIsRefused) {
  EXPECT_THAT(result_of(edit("x", "return;", "")), StartsWith("bad_edit"));
  EXPECT_THAT(result_of(edit("x", "   return;", "")), StartsWith("bad_edit"));
}

TEST(Edits, AnyRangeOfDistinctLinesIsReplacedAndNothingElse) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    std::mt19937_64 random(seed);
    const size_t count = 1 + random() % 30;
    const size_t first = random() % count;
    const size_t last = first + random() % (count - first);
    std::string source;
    std::string expected;
    Edit change{"", "new();\n"};
    for (size_t i = 0; i < count; ++i) {
      const std::string statement = "call(" + std::to_string(i) + ", \"é\");\n";
      const std::string line = std::string(random() % 5, ' ') + statement;
      source += line;
      if (i >= first && i <= last) change.search += seed % 2 == 0 ? line : "\t" + statement;
      if (i == first) expected += change.replacement;
      if (i < first || i > last) expected += line;
    }
    ASSERT_EQ(edited(source, {change}), expected) << "seed " << seed;
    ASSERT_EQ(edited(source, {change, {change.replacement, change.replacement}}), expected) << "seed " << seed;
    ASSERT_THROW(edited(source, {change, change}), Fault) << "seed " << seed;
  }
}

TEST(Edits, SearchTextMatchesNoPartOfANameOrComment) {
  EXPECT_THAT(result_of(edit("x", "a = 1;", "a = 2;"), "data = 1;\np.a = 1;\n// a = 1;\n"), StartsWith("bad_edit"));
  EXPECT_THAT(result_of(edit("x", "n = 1", "n = 2"), "n = 16;\nn = 1.5;\n"), StartsWith("bad_edit"));
  EXPECT_EQ(result_of(edit("x", "x = 1;", "x = 2;"), "max = 1;\n  x = 1;\n"), "max = 1;\nx = 2;\n");
}

TEST(Edits, CommentInAReplacementSwallowsNoCode) {
  EXPECT_EQ(result_of(edit("x", "f();", "g();  // faster"), "f(); h();\n"), "g();  // faster\n h();\n");
}

TEST(Edits, ReplacementThatLeavesCodeOutIsRefused) {
  EXPECT_THAT(result_of(edit("x", "int a = 1;", "// ... existing code ...\nint z;")), StartsWith("bad_edit"));
}

TEST(Edits, RestatedEditAppliesOnce) {
  const std::string insertion = edit("x", "a();", "a();\nb();");
  EXPECT_EQ(result_of(insertion + "Again:\n" + insertion, "a();\n"), "a();\nb();\n");
}

TEST(Markers, AreReadAsModelsWriteThem) {
  const std::string plain = "<<<<<<< SEARCH\na();\n=======\nb();\n>>>>>>> REPLACE\n";
  const auto with = [&](const char* from, const char* to) { return replace_all(plain, from, to); };
  for (const std::string& reply : std::vector<std::string>{with("SEARCH", "SEARCH>"),
                                                           with("SEARCH", "SEARCH (the call)"),
                                                           with("SEARCH", "search"),
                                                           with("<<<<<<< ", "<<<"),
                                                           with("<<<<<<<", "<<<<<<<<<<<<"),
                                                           with("<<<<<<<", "-------"),
                                                           with("<<<<<<< SEARCH", "**<<<<<<< SEARCH**"),
                                                           with("SEARCH", "ORIGINAL"),
                                                           with("REPLACE", "REPLACE>"),
                                                           with(" REPLACE", ""),
                                                           with(">>>>>>>", "+++++++"),
                                                           with("\n>>>>>>>", ">>>>>>>"),
                                                           with("=======", "==="),
                                                           with("=======", "======= REPLACE"),
                                                           with("=======", "=======\n======="),
                                                           with("b();", "b();\n======="),
                                                           with("a();", "```cuda\na();\n```"),
                                                           plain + ">>>>>>> REPLACE\n",
                                                           fenced(plain),
                                                           fenced(plain, "diff"),
                                                           plain + "```\nThat is all.\n",
                                                           "1. Swap it:\n\n" + with_prefix("   ", fenced(plain))}) {
    EXPECT_EQ(result_of("Idea: x\n" + reply, "a();\nc();\n"), "b();\nc();\n") << reply;
  }
  EXPECT_EQ(result_of(fenced(plain + edit("y", "c();", "d();")), "a();\nc();\n"), "b();\nd();\n");
}

TEST(Markers, ThatLeaveDoubtAreRefused) {
  for (const std::string reply :
       {"<<<<<<< SEARCH\na();\n=======\nb();\n=======\nd();\n>>>>>>> REPLACE\n",
        "<<<<<<< SEARCH\na();\n>>>>>>> REPLACE\n", "<<<<<<< SEARCH c();\na();\n=======\nb();\n>>>>>>> REPLACE\n",
        "```\nSEARCH\na();\n=======\nb();\n>>>>>>> REPLACE\n```\n",
        "<<<<<<< SEARCH\na();\n=======\nb();\n<<<<<<< SEARCH\nc();\n=======\nd();\n>>>>>>> REPLACE\n"}) {
    EXPECT_THAT(result_of(reply, "a();\nc();\n"), StartsWith("bad_edit")) << reply;
  }
  EXPECT_THAT(result_of("<<<<<<< SEARCH\na();\n=======\nb(", "a();\n"), StartsWith("truncated"));
}

TEST(Markers, LaunchBracketsAndRulesAreCode) {
  const std::string code = "/*\n====================\n*/\nk\n<<<search, 32>>>(x);";
  EXPECT_EQ(result_of(edit("x", "a();", code), "a();\n"), code + "\n");
}

TEST(Reply, FencesAreReadAsModelsWriteThem) {
  const std::string file = kernel_with("128");
  const std::string block = fenced(file);
  for (const std::string& reply : std::vector<std::string>{
           replace_all(block, "```", "~~~"), replace_all(block, "```", "`````"), "- Here:\n" + with_prefix("  ", block),
           "Here:\n\n" + with_prefix("    ", block), with_prefix("> ", block), "<answer>\n" + block + "</answer>\n",
           "Here it is: " + block, "````markdown\nIdea: x\n" + block + "````\n",
           fenced("Idea: x\n" + block, "markdown"), "1. The file:\n   ```cuda\n" + file + "   ```\n",
           replace_all(block, "}\n```", "}```"), block + "```\n", "kernel.cu\n" + block}) {
    EXPECT_EQ(result_of(reply), file) << reply;
  }
  const std::string commented = "/* Use:\n```\nrun(x);\n```\n*/\n" + file;
  EXPECT_EQ(result_of("````\n" + commented + "````\n"), commented);
}

TEST(Reply, BlocksThatOnlyExplainArePassedOver) {
  const std::string parent = kernel_with("64");
  const std::string file = kernel_with("128");
  for (const std::string& other : std::vector<std::string>{
           fenced(kPlan), fenced(std::string(kKernel) + kPlan), fenced(std::string(kTop) + kPlan),
           fenced(replace_all(file, kKernel, "// ... the kernel is unchanged\n")), fenced(parent),
           fenced("// HONE_PLAN(plan, io) launches it\nint main() { run(); }\n"),
           fenced("-constexpr int kBlock = 64;\n+constexpr int kBlock = 128;\n" + with_prefix(" ", kPlan), "diff"),
           edit("x", "constexpr int kBlock = 64;", "constexpr int kBlock = 128;")}) {
    EXPECT_EQ(result_of(fenced(file) + "Compare:\n" + other, parent), file) << other;
    EXPECT_EQ(result_of(other + "So:\n" + fenced(file), parent), file) << other;
  }
}

TEST(Reply, LaterVersionReplacesADraft) {
  const std::string draft = kernel_with("32") + "__device__ int helper() { return 1; }\n// a long remark\n";
  EXPECT_EQ(result_of(fenced(draft) + "Better:\n" + fenced(kernel_with("128"))), kernel_with("128"));
  EXPECT_EQ(
      result_of(fenced(kernel_with("32")) + edit("x", "constexpr int kBlock = 32;", "constexpr int kBlock = 128;")),
      kernel_with("128"));
}

TEST(Reply, QuotedPlanDoesNotDisplaceEdits) {
  EXPECT_EQ(result_of(edit("x", "constexpr int kBlock = 64;", "constexpr int kBlock = 128;") + fenced(kPlan),
                      kernel_with("64")),
            kernel_with("128"));
}

TEST(Reply, DiffIsAppliedWhateverItsLineNumbers) {
  const std::string diff = "--- a/candidate.cu\n+++ b/candidate.cu\n@@ -7,2 +7,2 @@\n c();\n-a();\n+b();\n";
  EXPECT_EQ(result_of(fenced(diff, "diff"), "a();\nc();\na();\n"), "a();\nc();\nb();\n");
}

TEST(Reply, BareFileWithAPlanIsTheFile) {
  const std::string file = "// Doubles.\n" + kernel_with("128") + "\n    // indented\n";
  EXPECT_EQ(result_of(file), file);
  EXPECT_EQ(result_of("Idea: x\n\n" + file), file);
  EXPECT_THAT(result_of("I would change HONE_PLAN(plan, io) { a little }."), StartsWith("no_code"));
}

TEST(Reply, FenceOfAnyTagAndLineEndingGivesTheFile) {
  for (const std::string tag : {"", "c++", "cpp", "cuda", "CUDA"}) {
    const std::string reply = "Idea: x\n```" + tag + "\n" + kFile + "```\n";
    EXPECT_EQ(result_of(reply), kFile);
    EXPECT_EQ(result_of(replace_all(reply, "\n", "\r\n")), kFile);
  }
}

TEST(Reply, OfSeveralFencesTheWholeFileIsTaken) {
  EXPECT_EQ(result_of("```cuda\nfloat x;\n```\n" + whole_file("x", kFile) + "Run:\n```sh\nnvcc k.cu\n```\n"), kFile);
}

TEST(Reply, OpenFenceIsTruncated) { EXPECT_THAT(result_of(std::string("```cuda\n") + kFile), StartsWith("truncated")); }

TEST(Reply, ProseIsNoCode) { EXPECT_THAT(result_of("I would use tensor cores."), StartsWith("no_code")); }

TEST(Reply, CodeInThinkingIsNotTheAnswer) {
  EXPECT_THAT(result_of("<think>\n" + whole_file("draft", kFile) + "</think>\n"), StartsWith("no_code"));
  EXPECT_EQ(idea_of("<think>\nIdea: draft\n</think>\nIdea: final\n"), "final");
}

}  // namespace
}  // namespace hone::test
