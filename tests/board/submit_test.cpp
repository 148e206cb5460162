#include <csignal>

#include "support/paths.h"
#include "support/text.h"
#include "tests/fixture/board.h"

namespace hone::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Submit : public BoardTest {
 protected:
  json submit(const std::string& mode = "benchmark") {
    return space_.hone({"submit", "--mode", mode, "--yes", "--json"}).json();
  }

  static Response record(bool done = true) {
    const json result{{"benchmark-count", "1"},
                      {"benchmark.0.spec", "batch: 4; n: 64; seed: 1"},
                      {"benchmark.0.mean", "142929.92"},
                      {"benchmark.0.err", "412.5"},
                      {"benchmark.0.runs", "100"}};
    return {json{{"id", 42}, {"done", done}, {"runs", {{{"mode", "benchmark"}, {"passed", true}, {"result", result}}}}}
                .dump()};
  }
};

TEST_F(Submit, ExactTimesComeFromTheServerWithEitherTool) {
  const ModelServer server({record()});
  use_server(server);
  line_up_times({{"batch: 4; n: 64; seed: 1", 143}});
  line_up(0, "\n" + summary(true, false), accepted());
  for (int generation = 0; generation < 2; ++generation) {
    const json sent = submit();
    EXPECT_EQ(sent["state"], "passed");
    EXPECT_EQ(sent["submission_id"], 42);
    EXPECT_EQ(sent["cases"].at(0)["shape"], "4x64");
    EXPECT_NEAR(sent["cases"][0]["us"], 142.92992, 1e-9);
  }
  EXPECT_THAT(calls().at(0), testing::EndsWith(".py --leaderboard square_v2 --gpu H100 --mode benchmark --no-tui"));
  EXPECT_THAT(sent_file(0), testing::StartsWith("#!POPCORN leaderboard square_v2\n"));
  EXPECT_EQ(server.heard().at(0).path, "/user/submissions/42");
  EXPECT_EQ(server.heard()[0].headers.at("x-popcorn-cli-id"), "the-test-login");
  EXPECT_EQ(space_.hone({"submit", "--list", "--json"}).json().size(), 2);
}

TEST_F(Submit, RoundedRowsStandInWhereTheServerCannotBeRead) {
  line_up_times({{"batch: 4; n: 64", 143}});
  const json row = submit()["cases"].at(0);
  EXPECT_THAT((std::vector<double>{row["us"], row["error_us"], row["best_us"], row["worst_us"]}),
              testing::Pointwise(testing::DoubleEq(), std::vector<double>{143, 0.4, 1.999, 2500}));
}

TEST_F(Submit, FailedTestFailsWithEitherExitStatus) {
  line_up(0, "\n" + summary(false, false, "test"), accepted());
  EXPECT_TRUE(exited(space_.hone({"submit"}), 1, "failed the board's test run"));
  line_up(1, "",
          accepted() +
              "Application error: Submission 42 test failed\n\n✅ n: 3\n\n❌ n: 5; seed: 2\n> mismatch at 7\n\n"
              "Failure diagnostics (test on H100):\nRuntime stderr (exit code 112):\nx does not exist\n\n" +
              summary(false, true, "test"));
  EXPECT_TRUE(exited(space_.hone({"submit"}), 1, "at n: 5; seed: 2 (mismatch at 7)"));
}

TEST_F(Submit, NoRunAndATimedOutRunAreInconclusive) {
  line_up(0, "\n{\n\"done\": true, \"runs\": []}\n", accepted());
  EXPECT_EQ(submit()["state"], "inconclusive");
  line_up(1, "",
          accepted() + "Application error: Submission 42 test failed\n\nRuntime exited with code 114.\n\n" +
              summary(false, true));
  EXPECT_EQ(submit()["state"], "inconclusive");
}

TEST_F(Submit, EveryMessageOfTheBoardGetsItsStateAndItsAdvice) {
  const std::string bad = "Server returned status 400 Bad Request: ";
  const std::string wrapped = bad + "failed to prepare submission request: 500: ";
  const std::vector<std::array<std::string, 3>> messages{
      {"Config file not found at /h/.popcorn.yaml. Please run `popcorn register` first.", "barred", "popcorn register"},
      {"cli_id not found in config file (/h/.popcorn.yaml).", "barred", "popcorn register"},
      {"Server returned status 401 Unauthorized: Invalid or unauthorized auth header", "barred", "popcorn reregister"},
      {"Server returned status 429 Too Many Requests: Rate limit exceeded: 6/6 test submissions per hour. Try again in "
       "2772s.",
       "rate_limited", "2772s"},
      {bad + "The deadline to submit to square_v2 has passed.\nIt was 2026-06-30 and today is 2026-12-25.", "barred",
       "--board"},
      {"Server returned status 403 Forbidden: You do not have access to this leaderboard", "barred", "popcorn join"},
      {bad + "The bot is currently not accepting any new submissions, please try again later.", "unsent", "later"},
      {bad + "You are banned from making submissions.", "barred", "banned"},
      {wrapped + "Your code contains work on another stream.", "rejected", "rename"},
      {wrapped + "Submission file is too large (limit: 1MB).", "rejected", "simplify"},
      {wrapped + "Empty file submitted.", "rejected", "empty"},
      {wrapped + "GPU type 'H100' is not supported for leaderboard 'square_v2'. Supported GPUs: B200", "barred",
       "--gpu"},
      {wrapped + "Leaderboard `square_v2` does not exist.", "barred", "--board"},
      {"Submission 42 failed: ranked validation failed on H100; submission will not appear on the leaderboard",
       "failed", "--mode test"},
      {"Submission 42 failed: secret validation failed on H100", "failed", "not ranked"},
      {"Submission 42 failed secret validation on H100; it will not appear on the leaderboard", "failed", "not ranked"},
      {"Submission 42 did not pass secret leaderboard validation on H100", "failed", "not ranked"},
      {"Submission 42 completed without a leaderboard score on H100", "inconclusive", "again"},
      {"Submission 42 hacked: Submission rejected by KernelGuard pre-check (high_critical). Matched rules: A, B.",
       "rejected", "A, B"},
      {"Submission 42 failed: job interrupted while kernelbot was shutting down; please resubmit", "inconclusive",
       "again"},
      {"Submission 42 failed: worker crashed while processing submission", "inconclusive", "again"},
      {"Submission 42 failed: KernelGuard pre-check is unavailable right now.", "inconclusive", "again"},
      {"Submission 42 timed_out: hard timeout reached", "inconclusive", "again"},
      {"Timed out waiting for submission 42 after 3600 seconds", "accepted", "follows it up"}};
  for (const auto& [message, state, advice] : messages) {
    line_up(1, "", (contains(message, " 42 ") ? accepted() : "") + "Application error: " + message + "\n");
    const Result result = space_.hone({"submit", "--mode", "leaderboard", "--yes", "--json"});
    EXPECT_EQ(result.status, 1);
    EXPECT_EQ(result.json()["state"], state) << message;
    EXPECT_THAT(result.json()["detail"], AllOf(HasSubstr(advice), Not(HasSubstr("\n")))) << message;
    EXPECT_TRUE(fs::exists(space_.path("runs/submissions") / result.json()["file"].get<std::string>()));
  }
}

TEST_F(Submit, RankedSubmissionNeedsAYesAndADryRunSendsNothing) {
  EXPECT_TRUE(exited(space_.hone({"submit", "--mode", "leaderboard"}, "y\n"), 2, "--yes"));
  EXPECT_TRUE(exited(space_.hone({"submit", "--mode", "leaderboard", "--dry-run"}), 0, "nothing was sent"));
  EXPECT_TRUE(exited(space_.hone({"submit", "--mode", "ranked"}), 2, "leaderboard"));
  EXPECT_TRUE(calls().empty());
  line_up(0, "\nGeomean score (public) on H100: 0.000143 s\n\n" + summary(true, true, "leaderboard"), accepted());
  EXPECT_NEAR(submit("leaderboard")["score_us"], 143, 1e-9);
}

TEST_F(Submit, MissingToolSaysWhereToGetIt) {
  fs::remove(space_.path("bin/popcorn-cli"));
  EXPECT_TRUE(exited(space_.hone({"submit"}), 2, "popcorn is not installed"));
}

TEST_F(Submit, LostPollIsResumedById) {
  const ModelServer server({{"", 502}, record(false), record()});
  use_server(server);
  line_up(1, "", accepted() + "Application error: error sending request: Connection refused\n");
  EXPECT_EQ(submit()["state"], "passed");
  EXPECT_EQ(calls().size(), 1);
}

TEST_F(Submit, LostPollIsResumedThroughTheToolWhereTheServerCannotBeRead) {
  space_.write("popcorn/listing", "Submission #42\nStatus: done\nRuns:\n  - test on H100: failed (score: -) (a - b)\n");
  line_up(1, "", accepted() + "Application error: operation timed out\n");
  EXPECT_EQ(submit()["state"], "failed");
}

TEST_F(Submit, KilledSubmissionIsFollowedUpAndNotSentTwice) {
  for (const bool got_id : {true, false}) {
    line_up(-1, "", got_id ? accepted() : "");
    const size_t before = calls().size();
    const auto first = space_.start({"submit", "--mode", "benchmark"});
    ASSERT_TRUE(eventually([&] { return got_id ? contains(first->err(), "submission 42") : calls().size() > before; }));
    first->signal(SIGKILL);
    first->wait();
    const std::string file = space_.hone({"submit", "--list", "--json"}).json().back()["file"];
    const ModelServer server([&](size_t, const Heard& heard) {
      return contains(heard.path, "?") ? Response{json::array({{{"id", 42}, {"file_name", file}}}).dump()} : record();
    });
    use_server(server);
    EXPECT_EQ(submit()["state"], "passed");
    EXPECT_EQ(calls().size(), before + 1);
  }
}

TEST_F(Submit, BannedWordLeavesCommentsAndIsRefusedInNames) {
  fs::create_directory(space_.path("own"));
  fs::copy(problem_folder(), space_.path("own"));
  space_.write("own/problem.yaml", space_.read("own/problem.yaml") + "board: {name: square_v2, gpus: [H100]}\n");
  space_.write("own/honest.cu", "// a Streaming pass\n// kept\n" + repeating(1));
  const std::string exported = space_.hone({"export", "--problem", "./own", "-o", "-"}).out;
  EXPECT_THAT(lowercase(exported), AllOf(HasSubstr("// kept"), Not(HasSubstr("stream"))));
  space_.write("named.cu", "\n\nconstexpr int kUpstream = 1;\n" + repeating(1));
  EXPECT_TRUE(exited(space_.hone({"try", "named.cu", "--problem", "./own"}), 1, "candidate.cu(3)"));
}

TEST(DryRun, NamesAClosedBoardAndAMissingPopcorn) {
  Workspace space;
  space.share_cache().environment["PATH"] = "/usr/bin:/bin";
  fs::copy(data_root() / "tests/ledger/negate", space.path("negate"));
  space.write("negate/problem.yaml",
              space.read("negate/problem.yaml") + "board: {name: negate_v1, gpus: [H100], closes: 2020-01-31}\n");
  EXPECT_THAT(space.hone({"submit", "--problem", "negate", "--evaluator", "emulator", "--dry-run"}).out,
              testing::AllOf(testing::HasSubstr("closed on 2020-01-31"), testing::HasSubstr("popcorn is not installed"),
                             testing::Not(testing::HasSubstr("would send"))));
}

}  // namespace
}  // namespace hone::test
