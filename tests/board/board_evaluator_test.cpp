#include "support/text.h"
#include "tests/fixture/board.h"

namespace hone::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class OnTheBoard : public BoardTest {
 protected:
  OnTheBoard() { line_up_time(1000); }  // of the starting kernel

  void line_up_time(int us) { line_up_times({{"batch: 4; n: 64; seed: 1", us}}); }

  Result attempt(const std::string& source, const std::string& setting = "seed=1") {
    space_.write("next.cu", source);
    return space_.hone(
        {"try", "next.cu", "--evaluator", "popcorn", "--set", "leaderboard.calls_per_hour=99", "--set", setting});
  }

  // A run that submits by itself. Its model answers with the source.
  Result run_with(const std::string& source, const std::string& setting = "leaderboard.spacing_minutes=60") {
    const ModelServer server({chat(whole_file("next", source))});
    use_model(server, kSettings);
    return space_.hone({"run", "--attempts", "1", "--evaluator", "popcorn", "--set", "leaderboard.submit=leaderboard",
                        "--set", "leaderboard.calls_per_hour=99", "--set", setting});
  }
  void line_up_win(int us) { line_up_time(us), line_up_time(us); }
  [[nodiscard]] auto ranked() const {
    return std::ranges::count_if(calls(), [](const std::string& call) { return contains(call, "--mode leaderboard"); });
  }
};

TEST_F(OnTheBoard, WhatFailsLocallyCostsNoCall) {
  EXPECT_TRUE(exited(attempt(candidate_source("writes_nothing")), 1, "wrong"));
  EXPECT_TRUE(exited(attempt("nonsense"), 1, "compile_error"));
  EXPECT_EQ(calls().size(), 1);
}

TEST_F(OnTheBoard, PromotionNeedsARepeat) {
  line_up_time(800), line_up_time(1000);
  EXPECT_TRUE(exited(attempt(repeating(2)), 0, "not_faster"));
  line_up_time(990);
  EXPECT_TRUE(exited(attempt(repeating(3)), 0, "not_faster"));
  line_up_time(800), line_up_time(820);
  EXPECT_TRUE(exited(attempt(repeating(4)), 0, "promoted"));
  EXPECT_EQ(calls().size(), 6);
  EXPECT_THAT(sent_file(5), HasSubstr("kRepeats = 4;"));

  line_up_time(900);
  const json row = space_.hone({"submit", "--mode", "benchmark", "--json"}).json()["cases"].at(0);
  EXPECT_EQ(row["us"], 900);
  EXPECT_EQ(row["local_us"], 800);
}

TEST_F(OnTheBoard, FaultOfTheBoardIsInconclusiveAndAFailedRowIsWrong) {
  line_up(1, "", accepted() + "Application error: Submission 42 timed_out: hard timeout reached\n");
  EXPECT_TRUE(exited(attempt(repeating(2)), 1, "inconclusive"));
  line_up(1, "",
          accepted() +
              "Application error: Submission 42 benchmark failed\n\n❌ batch: 4; n: 64 failed testing:\nmismatch\n\n" +
              summary(false, true));
  EXPECT_TRUE(exited(attempt(repeating(2)), 1, "wrong"));
}

TEST_F(OnTheBoard, WaitsForItsQuotaAndForTheWaitThatTheBoardNames) {
  line_up(1, "",
          "Application error: Server returned status 429 Too Many Requests: Rate limit exceeded. Try again in 2s.\n");
  line_up_time(1100);
  EXPECT_TRUE(exited(attempt(repeating(2)), 0, "allows the next call in"));
  space_.write("next.cu", repeating(3));
  const auto waiting =
      space_.start({"try", "next.cu", "--evaluator", "popcorn", "--set", "leaderboard.calls_per_hour=2"});
  EXPECT_TRUE(eventually([&] { return contains(waiting->err(), "allows the next call in 5"); }));
  EXPECT_EQ(calls().size(), 3);
}

TEST_F(OnTheBoard, RunSubmitsAfterAGainAndKeepsItsSpacingAcrossRestarts) {
  line_up_win(950);
  ASSERT_TRUE(exited(run_with(repeating(2), "leaderboard.min_gain=0.2"), 0, "promoted"));
  EXPECT_EQ(ranked(), 0);
  line_up_win(500);
  line_up(0, "\n" + summary(true, true, "leaderboard"), accepted());
  EXPECT_TRUE(exited(run_with(repeating(3)), 0, "(leaderboard), passed"));
  line_up_win(400);
  ASSERT_TRUE(exited(run_with(repeating(4)), 0, "promoted"));
  EXPECT_EQ(ranked(), 1);

  // The gain that the spacing held back is now due. This run's reply is a duplicate, which needs no call.
  line_up(1, "", "Application error: Rate limit exceeded: 1/1 leaderboard submissions per hour. Try again in 3000s.\n");
  EXPECT_TRUE(exited(run_with(repeating(4), "leaderboard.spacing_minutes=0"), 0, "rate limit"));
  line_up_win(200);
  ASSERT_TRUE(exited(run_with(repeating(6), "leaderboard.spacing_minutes=0"), 0, "promoted"));
  EXPECT_EQ(ranked(), 2);
}

using SeveralShapes = BoardTest;

TEST_F(SeveralShapes, ChallengersShareOneSubmission) {
  fs::create_directory(space_.path("own"));
  fs::copy(problem_folder(), space_.path("own"));
  space_.write("own/problem.yaml",
               replace_all(space_.read("own/problem.yaml"), "[4x64 positive]", "[4x64 positive, 4x32 positive]"));
  for (const int n : {1, 2}) space_.write("own/" + std::to_string(n) + ".cu", repeating(n));
  space_.write("own/champions.yaml", "fp32: [{shape: 4x64, file: 1.cu}, {shape: 4x32, file: 2.cu}]\n");
  line_up_times({{"n: 32; batch: 4", 20}, {"n: 64; batch: 4", 70}});
  space_.write("config.yaml", std::string("problem: ./own\nevaluator: popcorn\n") + kSettings);
  const json champions = space_.hone({"run", "--attempts", "0", "--json"}).json()["champions"];
  EXPECT_EQ(calls().size(), 1);
  EXPECT_THAT((std::vector<double>{champions.at(0)["us"], champions.at(1)["us"]}),
              ElementsAre(testing::DoubleNear(70, 1e-9), testing::DoubleNear(20, 1e-9)));
}

}  // namespace
}  // namespace hone::test
