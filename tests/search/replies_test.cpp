#include <gmock/gmock.h>

#include <random>

#include "model/outcome.h"
#include "search/edits.h"
#include "search/reply.h"
#include "support/text.h"
#include "tests/fixture/model_server.h"

namespace hone::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kParent = "int a = 1;\n  int total = a + 2;\nreturn;\nreturn;\n";
constexpr const char* kFile = "__global__ void k() {}\nHONE_PLAN(Plan& plan, const Qr& io) {}\n";

std::string result_of(const std::string& reply) {
  try {
    return source_from(reply, kParent);
  } catch (const Fault& fault) {
    return to_string(fault.outcome) + ": " + fault.what() + "\n" + fault.log;
  }
}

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
    ASSERT_EQ(apply_edits(source, {change}), expected) << "seed " << seed;
    ASSERT_EQ(apply_edits(source, {change, {change.replacement, change.replacement}}), expected) << "seed " << seed;
    ASSERT_THROW(apply_edits(source, {change, change}), Fault) << "seed " << seed;
  }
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
