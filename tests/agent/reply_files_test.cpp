#include <gmock/gmock.h>

#include "agent/excerpts.h"
#include "agent/reply.h"
#include "core/outcome.h"
#include "problem/folder.h"
#include "support/text.h"

namespace hone::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

constexpr const char* kSource =
    "#include <hone/math.cuh>\n#include \"parts/tile.cuh\"\n#include \"shared.cuh\"\nint both;\nHONE_PLAN(Plan& plan) "
    "{}\n";
constexpr const char* kTile = "#pragma once\nint tile = 1;\nint both;\n";

std::string change(const std::string& search, const std::string& replacement) {
  return "<<<<<<< SEARCH\n" + search + "\n=======\n" + replacement + "\n>>>>>>> REPLACE\n";
}

std::string block(const std::string& code) { return "```cuda\n" + code + "```\n"; }

Candidate parent() {
  return {.source = kSource,
          .headers = {{"hone/math.cuh", "int math;\n"}, {"parts/tile.cuh", kTile}, {"shared.cuh", "int shared;\n"}}};
}

Candidate read(const std::string& reply) {
  Problem problem;
  problem.headers = parent().headers;
  problem.headers["hone/tma.cuh"] = "int tma;\n";
  problem.checker.headers = {{"shared.cuh", "int shared;\n"}, {"judge/check.cuh", "int check;\n"}};
  return candidate_from(reply, parent(), problem, {"parts/tile.cuh", "shared.cuh"});
}

std::string refusal(const std::string& reply) {
  try {
    read(reply);
  } catch (const Fault& fault) {
    if (fault.outcome == Outcome::bad_edit) return fault.what();
  }
  return "";
}

TEST(ReplyFiles, EditNamesItsFileInManyWays) {
  const std::string edit = change("int both;", "int one;");
  Candidate expected = parent();
  expected.headers["parts/tile.cuh"] = replace_all(kTile, "both", "one");
  for (const std::string& reply : std::vector<std::string>{
           "parts/tile.cuh\n" + edit, "`parts/tile.cuh`\n\n" + edit, "**File: parts/tile.cuh**\n" + block(edit),
           "### 2. ./parts/tile.cuh\n" + edit, block("// parts/tile.cuh\n" + edit), "tile.cuh:\n" + edit,
           "```cuda:parts/tile.cuh\n" + edit + "```\n", replace_all(edit, "SEARCH", "SEARCH parts/tile.cuh"),
           replace_all(edit, "SEARCH", "SEARCH\nparts/tile.cuh"), "Then rename it in `parts/tile.cuh`:\n" + edit}) {
    EXPECT_EQ(read("Idea: x\n" + reply), expected) << reply;
  }
}

TEST(ReplyFiles, EditWithoutANameNeedsOnePlaceAmongTheFilesShown) {
  EXPECT_THAT(read(change("int tile = 1;", "int tile = 2;")).headers.at("parts/tile.cuh"), HasSubstr("tile = 2"));
  EXPECT_THAT(refusal(change("int both;", "")), HasSubstr("name the file"));
  EXPECT_THAT(refusal(change("int math;", "")), HasSubstr("is not in"));
  EXPECT_THAT(refusal("candidate.cu\n" + change("int tile = 1;", "")), HasSubstr("is not in candidate.cu"));
}

TEST(ReplyFiles, FileThatASentenceOnlyMentionsIsNotEdited) {
  EXPECT_THAT(read("Use the loads of hone/tma.cuh:\n" + change("int tile = 1;", "int t;")).headers.at("parts/tile.cuh"),
              HasSubstr("int t;"));
  EXPECT_EQ(read("As seen in parts/tile.cuh:\n" + block("int tile = 3;\n") + "hone/tma.cuh\n" + block("int tma;\n") +
                 "candidate.cu\n" + change("int both;", "int one;"))
                .headers,
            parent().headers);
}

TEST(ReplyFiles, BlockUnderAHeadersNameReplacesOrAddsIt) {
  const std::string tile = "#pragma once\n#include \"more.cuh\"\n#include <hone/tma.cuh>\n";
  const Candidate candidate =
      read("parts/tile.cuh\n" + block(tile) + "**parts/more.cuh** (new)\n" + block("int more;\n"));
  EXPECT_EQ(candidate.source, kSource);
  EXPECT_EQ(candidate.headers.at("parts/tile.cuh"), tile);
  EXPECT_THAT(candidate.headers, ElementsAre(Key("hone/math.cuh"), Key("hone/tma.cuh"), Key("parts/more.cuh"),
                                             Key("parts/tile.cuh"), Key("shared.cuh")));
}

TEST(ReplyFiles, NewMainFileKeepsOnlyTheHeadersThatItIncludes) {
  const Candidate candidate =
      read(block("// new.cuh\nint fresh;\n") + block("#include \"new.cuh\"\nHONE_PLAN(Plan& p) {}\n"));
  EXPECT_THAT(candidate.headers, ElementsAre(Key("new.cuh")));
}

TEST(ReplyFiles, OwnCopyOfALibraryHeaderCanBeEdited) {
  EXPECT_EQ(read("hone/math.cuh\n" + change("int math;", "int fast;")).headers.at("hone/math.cuh"), "int fast;\n");
}

TEST(ReplyFiles, FileOutsideTheSetCannotBeEdited) {
  for (const std::string name :
       {"problem.cu", "problem.yaml", "other.cuh", "hone/tma.cuh", "../parts/tile.cuh", "/parts/tile.cuh"}) {
    EXPECT_THAT(refusal(name + "\n" + change("int both;", "")), HasSubstr("none of this kernel's files")) << name;
  }
}

TEST(ReplyFiles, CheckersAndLibrarysNamesCannotBeTaken) {
  EXPECT_THAT(refusal(change("int shared;", "int mine;")), HasSubstr("the checker includes it"));
  for (const std::string name : {"shared.cuh", "judge/check.cuh", "hone/tma.cuh", "parts/hone/math.cuh",
                                 "hone/plan.cuh", "../up.cuh", "/top.cuh", ".hidden.cuh", "tile.hpp", "problem.cu"}) {
    EXPECT_THAT(refusal(name + "\n" + block("int mine;\n")), HasSubstr("cannot be written")) << name;
  }
}

TEST(ReplyFiles, PartOfAFileIsNotDroppedInSilence) {
  EXPECT_THAT(refusal("parts/tile.cuh\n" + block("int tile = 2;\n// ... the rest is unchanged\n")),
              HasSubstr("all of it"));
  EXPECT_THAT(refusal("new.cuh\n" + block("int fresh;\n") + "candidate.cu\n" + block("#include \"new.cuh\"\n")),
              HasSubstr("only a part"));
}

TEST(ReplyFiles, ShippedKernelsAreWholeAndTheirPlansAloneAreNot) {
  for (const std::string name : {"qr", "qr_explicit", "attention_fp8", "dit_qk_rope"}) {
    const Problem problem = load_problem(find_problem(name));
    std::map<std::string, Candidate> kernels;
    for (const ShippedKernel& kernel : problem.starts) kernels[kernel.file] = kernel.candidate;
    for (const ShippedKernel& kernel : problem.champions) kernels[kernel.file] = kernel.candidate;
    for (const auto& [file, kernel] : kernels) {
      for (const auto& other : kernels) EXPECT_FALSE(is_excerpt(kernel, other.second.source)) << name << "/" << file;
      const std::string plan = "#include <hone/plan.cuh>\n" + kernel.source.substr(kernel.source.rfind("HONE_PLAN"));
      EXPECT_EQ(candidate_from(block(kernel.source) + block(plan), {}, problem, {}).source, kernel.source);
    }
  }
}

}  // namespace
}  // namespace hone::test
