#include "support/text.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Turns : public SquareTest {
 protected:
  // Copies the problem to kernels/own, which the settings do not name, and gives it a second shape.
  void copy_problem() const {
    fs::create_directories(space_.path("kernels"));
    fs::copy(problem_folder(), space_.path("kernels/own"));
    space_.write("kernels/own/problem.yaml", replace_all(space_.read("kernels/own/problem.yaml"), "[2x12 positive]",
                                                         "[2x12 positive, 2x16 positive]"));
  }
};

TEST_F(Turns, AskPrintsWhatTheLoopWouldSend) {
  const json asked = space_.hone({"ask", "--json"}).json();
  const ModelServer server({chat("nothing")});
  use_model(server);
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "1"}), 0));
  EXPECT_EQ(server.heard().at(0).body()["messages"][0]["content"], asked["system"]);
  EXPECT_EQ(server.heard().at(0).user(), asked["user"].get<std::string>());
}

TEST_F(Turns, TellJudgesOneReplyForEachPrompt) {
  ASSERT_TRUE(exited(space_.hone({"ask"}), 0, "tell 1 FILE"));
  EXPECT_TRUE(exited(space_.hone({"tell", "1", "absent.md"}), 2, "absent.md"));
  EXPECT_TRUE(exited(space_.hone({"tell", "1", "-"}, " \n"), 2, "still open"));
  EXPECT_TRUE(exited(space_.hone({"tell", "1", "-"}, edit("miss", "absent", "")), 1, "bad_edit"));
  EXPECT_TRUE(exited(space_.hone({"tell", "1", "-"}, "again"), 2, "has been answered"));
  EXPECT_TRUE(exited(space_.hone({"tell", "9", "-"}, "none"), 2, "no prompt 9"));

  EXPECT_EQ(space_.hone({"ask", "--json"}).json()["move"], "repair");
  space_.write("reply.md", "\xEF\xBB\xBF" + replace_all(whole_file("once, façon Bézier", repeating(1)), "\n", "\r\n"));
  EXPECT_TRUE(exited(space_.hone({"tell", "2", "reply.md"}), 0, "promoted"));
  EXPECT_EQ(history().back()["idea"], "once, façon Bézier");
}

TEST_F(Turns, BareKernelIsTakenAndMeetsAChampionAtEveryShape) {
  copy_problem();
  ASSERT_TRUE(exited(space_.hone({"ask", "--problem", "own", "--shape", "2x12", "--as", "agent"}), 0));
  space_.write("mine.cu", repeating(1));
  EXPECT_TRUE(exited(space_.hone({"tell", "1", "mine.cu"}), 0, "ask --problem own"));
  const json told = space_.hone({"history", "--problem", "own", "--json"}).json().back();
  const json shapes = space_.hone({"show", told["id"].dump(), "--json"}).json()["shapes"];
  ASSERT_EQ(shapes.size(), 2);
  for (const json& result : shapes) EXPECT_FALSE(result["rival"].is_null()) << result;

  EXPECT_THAT(space_.hone({"stats", "--problem", "own"}).out,
              testing::AllOf(HasSubstr("unknown cost"), Not(HasSubstr("$0.00")), Not(HasSubstr("effort"))));
}

TEST_F(Turns, OnlyAnEditOfTheProblemItselfVoidsAPrompt) {
  fs::create_directories(space_.path("kernels"));
  fs::copy(problem_folder(), space_.path("kernels/own"));
  const std::string line = "constexpr int kRepeats = 256;";
  space_.write("kernels/own/repeats.cuh", line + "\n");
  space_.write("slow.cu", replace_all(repeating(256), line, "#include \"repeats.cuh\""));
  EXPECT_THAT(space_.hone({"ask", "--problem", "own"}).out, HasSubstr("repeats.cuh\n```cuda\n" + line));
  ASSERT_TRUE(exited(space_.hone({"ask", "--problem", "own"}), 0));

  space_.write("kernels/own/repeats.cuh", "constexpr int kRepeats = 1024;\n");
  const std::string reply =
      "Idea: once\nrepeats.cuh\n" + replace_all(edit("", line, "constexpr int kRepeats = 1;"), "Idea: \n", "");
  const Result told = space_.hone({"tell", "1", "-"}, reply);
  EXPECT_TRUE(exited(told, 0, "promoted"));
  EXPECT_THAT(told.err, Not(HasSubstr("new bench")));

  space_.write("kernels/own/problem.yaml", replace_all(space_.read("kernels/own/problem.yaml"), "[3x9]", "[3x10]"));
  EXPECT_TRUE(exited(space_.hone({"tell", "2", "-"}, reply), 2, "the definition of own has changed"));
}

TEST_F(Turns, NotesHoldUntilTheyAreCleared) {
  space_.hone({"note", "first"});
  space_.hone({"note", "elsewhere", "--shape", "9x9"});
  EXPECT_EQ(space_.hone({"note", "--json"}).json().size(), 2);
  EXPECT_THAT(space_.hone({"ask"}).out, testing::AllOf(HasSubstr("- first"), Not(HasSubstr("elsewhere"))));
  space_.hone({"note", "--clear"});
  EXPECT_TRUE(space_.hone({"note", "--json"}).json().empty());
}

TEST_F(Turns, SamplesOfOnePromptAreGroupedAndCounted) {
  const ModelServer server(
      {chat(whole_file("once", repeating(1))), chat("prose"), chat(whole_file("slower", repeating(1024)))});
  use_model(server, "search: {samples: 3}\n", "effort: low, price: {input: 10, output: 100}");
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "3"}), 0));

  std::vector<json> samples;
  for (const std::string& line : split_lines(space_.hone({"dataset"}).out)) samples.push_back(json::parse(line));
  ASSERT_EQ(samples.size(), 3);
  double sum = 0;
  for (const json& sample : samples) {
    EXPECT_EQ(sample["group"], samples[0]["group"]);
    EXPECT_EQ(sample["prompt"], server.heard()[0].user());
    sum += sample["advantage"].get<double>();
  }
  EXPECT_NEAR(sum, 0, 1e-9);
  EXPECT_GT(samples[0]["reward"], 1);
  EXPECT_EQ(samples[1]["reward"], 0);
  EXPECT_THAT(samples[2]["reward"].get<double>(), testing::AllOf(testing::Gt(0), testing::Lt(1)));
  EXPECT_TRUE(exited(space_.hone({"dataset", "-o", "runs/hone.db"}), 2, "is the ledger"));

  space_.write("data.jsonl", "{\"mine\": 1}\n");
  EXPECT_TRUE(exited(space_.hone({"dataset", "-o", "data.jsonl"}), 2, "--force"));
  EXPECT_TRUE(exited(space_.hone({"dataset", "-o", "data.jsonl", "--force"}), 0, "3 samples"));
  EXPECT_TRUE(exited(space_.hone({"dataset", "-o", "data.jsonl"}), 0, "3 samples"));
  EXPECT_TRUE(exited(space_.hone({"dataset", "-o", "data.jsonl", "--runs", "rnus"}), 2, "no ledger"));
  EXPECT_TRUE(exited(space_.hone({"dataset", "-o", "data.jsonl", "--problem", "qr"}), 2, "no samples"));
  EXPECT_EQ(split_lines(space_.read("data.jsonl")).size(), 3);

  const json row = space_.hone({"stats", "--json"}).json()["by_effort"].at(0);
  EXPECT_THAT((std::vector<json>{row["effort"], row["calls"], row["correct"]["count"], row["promoted"]["count"]}),
              ElementsAre("low", 3, 2, 1));
  EXPECT_GT(row["gain_percent_per_usd"], 0);
  EXPECT_TRUE(exited(space_.hone({"stats"}), 0, "67% (21-94)"));
}

}  // namespace
}  // namespace hone::test
