#include <csignal>
#include <regex>

#include "support/text.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class LoopTest : public SquareTest {
 protected:
  static Response faster(int from, int to) {
    const auto line = [](int times) { return "constexpr int kRepeats = " + std::to_string(times) + ";"; };
    return chat(edit("repeat " + std::to_string(to) + " times", line(from), line(to)));
  }
  static Response silence() { return {.body = chat("late").body, .silence = Seconds(3600)}; }

  // Interrupts a run once the condition holds, and expects it to leave nothing behind.
  void interrupt_when(const std::function<bool(const Running&)>& condition) const {
    const auto run = space_.start({"run", "--attempts", "3"});
    ASSERT_TRUE(eventually([&] { return condition(*run); }));
    const std::vector<pid_t> children = descendants(run->pid());
    run->signal(SIGINT);
    EXPECT_TRUE(exited(run->wait(), 1, "run --resume"));
    EXPECT_TRUE(eventually([&] { return std::ranges::none_of(children, is_running); }, Seconds(20)));
    EXPECT_THAT(outcomes(), ElementsAre("interrupted"));
  }
};

TEST_F(LoopTest, EveryKindOfReplyIsRecordedAndTheLoopGoesOn) {
  const ModelServer server({chat("Use tensor cores."), faster(3, 2), chat("Idea: cut\n```cuda\nint", "length"),
                            chat(whole_file("the same", "// only a comment is new\n" + repeating(256))),
                            chat(whole_file("typo", repeating(1) + "nonsense\n")),
                            chat(whole_file("idle", candidate_source("writes_nothing"))),
                            chat(whole_file("endless", candidate_source("spins"))), chat("", "content_filter"),
                            chat(whole_file("once", repeating(1)))});
  use_model(server, "limits: {run_seconds: 3}\nsearch: {plateau: 100}\n", "price: {input: 10, output: 100}");
  const Result run = space_.hone({"run", "--attempts", "9", "--json"});
  ASSERT_TRUE(exited(run, 0, "9 attempts"));
  EXPECT_THAT(outcomes(), ElementsAre("no_code", "bad_edit", "truncated", "duplicate", "compile_error", "wrong",
                                      "timeout", "refused", "promoted"));
  EXPECT_NEAR(run.json()["usd"], 9 * 0.02, 1e-9);
  EXPECT_GT(run.json()["gain"], 2);
  for (size_t i = 1; i <= 4; ++i) EXPECT_EQ(history()[i]["compile_seconds"], 0) << history()[i];
  EXPECT_THAT(server.heard().at(2).user(), AllOf(HasSubstr("was not applied"), HasSubstr("bad_edit")));
}

TEST_F(LoopTest, SecondPromptHoldsTheLastChangeAndItsOutcomeAfterTheSamePrefix) {
  const ModelServer server({faster(256, 2048), chat("none")});
  use_model(server);
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "2"}), 0));
  const std::vector<Heard> heard = server.heard();
  EXPECT_THAT(heard.at(1).user(),
              AllOf(HasSubstr("repeat 2048 times => not_faster"), HasSubstr("+constexpr int kRepeats = 2048;")));
  EXPECT_EQ(heard[0].body()["messages"][0], heard[1].body()["messages"][0]);
}

TEST_F(LoopTest, RepairShowsTheCompilersMessageAndItsEditsApplyToTheBrokenFile) {
  const ModelServer server({chat(whole_file("once", repeating(1) + "int x = undeclared_name;\n")),
                            chat(edit("mend", "int x = undeclared_name;", ""))});
  use_model(server);
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "2"}), 0));
  EXPECT_THAT(server.heard().at(1).user(), HasSubstr("\"undeclared_name\" is undefined"));
  EXPECT_THAT(outcomes(), ElementsAre("compile_error", "promoted"));
}

TEST_F(LoopTest, TunerSweepsAPromisingKernel) {
  const ModelServer server({chat(whole_file("a knob", replace_all(repeating(1), "constexpr int kRepeats = 1;",
                                                                  "HONE_KNOB(kRepeats, 32, {1, 32});"))),
                            silence()});
  use_model(server);
  const auto run = space_.start({"run", "--attempts", "5"});
  ASSERT_TRUE(eventually([&] { return !outcomes("tuner").empty(); })) << run->err();
  EXPECT_THAT(outcomes("tuner"), ElementsAre("promoted"));
}

TEST_F(LoopTest, PlateauGoesToTheAdviserWhoseWordsReachTheNextPrompt) {
  const ModelServer server({chat("nothing")});
  const ModelServer adviser({chat("Look at the repeats.")});
  use_model(server, "search: {plateau: 2}\nadviser: {url: '" + adviser.url() + "', model: elder}\n");
  const Result run = space_.hone({"run", "--attempts", "3", "--json"});
  EXPECT_THAT(adviser.heard().at(0).user(), HasSubstr("Write no code"));
  EXPECT_THAT(server.heard().at(2).user(), HasSubstr("Look at the repeats."));
  EXPECT_EQ(run.json()["tokens"]["input"], 4000);
}

TEST_F(LoopTest, NoteReachesARunningLoop) {
  const ModelServer server([&](size_t index, const Heard&) {
    if (index == 0) space_.hone({"note", "mind the bänks"});
    return chat("nothing");
  });
  use_model(server);
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "2"}), 0));
  EXPECT_THAT(server.heard().at(0).user(), Not(HasSubstr("mind the bänks")));
  EXPECT_THAT(server.heard().at(1).user(), HasSubstr("mind the bänks"));
}

TEST_F(LoopTest, PromptStaysUnderItsLimitHoweverLongTheRun) {
  const ModelServer server([](size_t index, const Heard&) {
    return chat("Idea: " + std::to_string(index) + std::string(3000, 'x') + "\n" +
                edit("", std::string(3000, 'y'), ""));
  });
  use_model(server, "search: {prompt_kb: 16}\n");
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "40"}), 0));
  for (const Heard& heard : server.heard()) {
    EXPECT_LE(heard.body()["messages"][0]["content"].get<std::string>().size() + heard.user().size(), 16 << 10);
    EXPECT_THAT(heard.user(), HasSubstr("Your task"));
  }
}

TEST_F(LoopTest, PermanentErrorEndsTheRunWithTheServersWords) {
  const ModelServer server({Response{R"({"error":{"message":"no such model"}})", 400}});
  use_model(server);
  EXPECT_TRUE(exited(space_.hone({"run"}), 1, "no such model"));
  EXPECT_EQ(server.heard().size(), 2);  // with tools, and without
  EXPECT_THAT(outcomes(), ElementsAre("model_error"));
}

TEST_F(LoopTest, MissingKeyOrPriceStopsTheRunBeforeAnythingIsTried) {
  const ModelServer server({chat("nothing")});
  use_model(server, "", "key_env: ABSENT_KEY");
  EXPECT_TRUE(exited(space_.hone({"run"}), 2, "ABSENT_KEY"));
  use_model(server);
  EXPECT_TRUE(exited(space_.hone({"run", "--usd", "5"}), 2, "needs a price"));
  EXPECT_TRUE(history().empty());
  EXPECT_TRUE(server.heard().empty());
}

TEST_F(LoopTest, CommandLineSaysWhatTheRequestCarriesAlsoAfterAResume) {
  const ModelServer server({chat("nothing")});
  space_.environment["DEEPSEEK_BASE_URL"] = server.url();
  space_.environment["DEEPSEEK_API_KEY"] = "a-key-for-the-test";
  ASSERT_TRUE(exited(
      space_.hone({"run", "--model", "deepseek/other", "--effort", "max", "--max-tokens", "5000", "--attempts", "1"}),
      0));
  ASSERT_TRUE(exited(space_.hone({"run", "--resume", "--attempts", "2"}), 0));
  ASSERT_EQ(server.heard().size(), 2);
  for (const Heard& heard : server.heard()) {
    EXPECT_EQ(heard.body()["model"], "other");
    EXPECT_EQ(heard.body()["reasoning_effort"], "max");
    EXPECT_EQ(heard.body()["max_tokens"], 5000);
  }
}

TEST_F(LoopTest, KeyInTheEnvironmentAloneSpendsNothing) {
  const ModelServer server({chat("nothing")});
  space_.environment["ANTHROPIC_BASE_URL"] = server.url();
  space_.environment["ANTHROPIC_API_KEY"] = "a-key-for-the-test";
  EXPECT_TRUE(exited(space_.hone({"run"}), 0, "To add a model"));
  EXPECT_TRUE(server.heard().empty());
}

TEST_F(LoopTest, InterruptDuringABackoffEndsTheRun) {
  const ModelServer server({Response{"{}", 429, {{"retry-after", "3000"}}}});
  use_model(server);
  interrupt_when([](const Running& run) { return contains(run.err(), "trying again in 3000"); });
}

TEST_F(LoopTest, InterruptDuringAnEndlessKernelEndsTheRun) {
  const ModelServer server({chat(whole_file("endless", candidate_source("spins")))});
  use_model(server, "limits: {run_seconds: 3000}\n");
  interrupt_when(
      [&](const Running&) { return !server.heard().empty() && Clock::now() - server.heard()[0].at > Seconds(8); });
}

TEST_F(LoopTest, ProgressSaysThatTheModelIsThinking) {
  const ModelServer server({silence()});
  use_model(server);
  interrupt_when([](const Running& run) { return contains(run.err(), "scripted thinking for "); });
}

TEST_F(LoopTest, CallsAreInFlightTogetherAndNoneOverdrawsTheAttempts) {
  std::atomic<int> open = 0;
  const ModelServer server([&](size_t, const Heard&) {
    ++open;
    return chat(eventually([&] { return open >= 8; }, Seconds(60)) ? "together" : "", "stop");
  });
  use_model(server, "search: {calls: 8, plateau: 100}\n");
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "11"}), 0));
  EXPECT_EQ(server.heard().size(), 11);
  for (const json& attempt : history()) EXPECT_NE(attempt["idea"], "");
}

TEST_F(LoopTest, NoBudgetIsExceededAcrossAKillAndAResume) {
  // It bills as much as a request allows.
  std::atomic<int64_t> billed = 0;
  const ModelServer server([&](size_t index, const Heard& heard) {
    const int64_t input = std::ssize(heard.text) / 3;
    const int64_t output = heard.body()["max_tokens"];
    billed += input + output;
    if (index == 0)
      return Response{replace_all(replace_all(faster(256, 1).body, ":1000", ":" + std::to_string(input)), ":100,",
                                  ":" + std::to_string(output) + ",")};
    if (index == 2 || index == 3) return silence();
    return Response{events({{{"choices", {{{"finish_reason", "stop"}}}},
                             {"usage", {{"prompt_tokens", input}, {"completion_tokens", output}}}}})};
  });
  use_model(server, "search: {calls: 2, plateau: 100}\n",
            "max_tokens: 2000, price: {input: 10, cache_write: 10, output: 10}");
  const auto first = space_.start({"run", "--usd", "0.8"});
  ASSERT_TRUE(eventually([&] { return server.heard().size() == 4; })) << first->err();
  const json champions = space_.hone({"best", "--json"}).json()["champions"];
  first->signal(SIGKILL);
  first->wait();

  const Result second = space_.hone({"run", "--resume", "--json"});
  ASSERT_TRUE(exited(second, 0, "$0.8 is used"));
  EXPECT_GT(server.heard().size(), 6);
  EXPECT_LE(second.json()["usd"], 0.8);
  EXPECT_GE(second.json()["usd"], static_cast<double>(billed) * 1e-5 - 1e-9);
  EXPECT_EQ(space_.hone({"best", "--json"}).json()["champions"], champions);
  EXPECT_EQ(outcomes().size(), server.heard().size());
  EXPECT_EQ(std::ranges::count(outcomes(), "interrupted"), 2);
}

TEST_F(LoopTest, HoursEndACallThatIsStillOpen) {
  const ModelServer server({chat("nothing"), silence()});
  use_model(server);
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "1"}), 0));
  EXPECT_TRUE(exited(space_.hone({"run", "--hours", "0.002"}), 0, "is used"));
  EXPECT_THAT(outcomes(), ElementsAre("no_code", "interrupted"));
}

TEST_F(LoopTest, HoursEndAStartingKernelThatNeverReturns) {
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "0"}), 0));  // fills the compile cache
  space_.write("slow.cu", candidate_source("spins"));
  configure("limits: {run_seconds: 3000}\n");
  EXPECT_TRUE(exited(space_.hone({"run", "--hours", "0.001"}), 0, "is used"));
  EXPECT_THAT(outcomes("seed"), ElementsAre("promoted", "interrupted"));
}

TEST_F(LoopTest, PaidReplyIsJudgedAfterAKillAndNotBoughtAgain) {
  const ModelServer server({chat(whole_file("endless", candidate_source("spins")))});
  use_model(server, "limits: {run_seconds: 3000}\n");
  const auto first = space_.start({"run", "--attempts", "1"});
  ASSERT_TRUE(eventually([&] { return space_.hone({"show", "2"}).status == 0; }));
  first->signal(SIGKILL);
  first->wait();
  use_model(server, "limits: {run_seconds: 2}\n");
  ASSERT_TRUE(exited(space_.hone({"run", "--resume"}), 0));
  EXPECT_THAT(outcomes(), ElementsAre("timeout"));
  EXPECT_EQ(server.heard().size(), 1);
}

TEST_F(LoopTest, SameSeedAndRepliesGiveTheSameRequestsAndTunerOrder) {
  const std::regex measured(R"([0-9.,]+ µs|allowed: [^\\]*)");  // times, and errors on secret inputs
  const auto ideas_and_requests = [&] {
    fs::remove(space_.path("runs/hone.db"));
    const ModelServer server({chat("nothing")});
    use_model(server);
    space_.hone({"run", "--seed", "7", "--attempts", "6"});
    configure();
    space_.hone({"run", "--seed", "7", "--attempts", "4", "--set", "jobs=1"});
    std::vector<std::string> all;
    for (const Heard& heard : server.heard()) all.push_back(std::regex_replace(heard.text, measured, ""));
    for (const json& attempt : history()) all.push_back(attempt["idea"]);
    return all;
  };
  // No other value compiles, since a win would change what comes after it.
  space_.write("slow.cu", repeating(1) + "HONE_KNOB(kOne, 1, {1, 2, 3, 4, 5, 6, 7, 8});\nstatic_assert(kOne == 1);\n");
  const std::vector<std::string> first = ideas_and_requests();
  EXPECT_EQ(first.size(), 17);
  EXPECT_EQ(first, ideas_and_requests());
}

TEST_F(LoopTest, KeyIsInNoFileOutputWorkerOrCommandLine) {
  const std::string key = "sk-planted-5f1c9a77";
  space_.environment["MODEL_CREDENTIAL"] = key;
  const ModelServer server({chat(whole_file("quotes " + key, "// " + key + "\n" + repeating(1))),
                            {"bad key " + key, 500},
                            {.body = "bad key " + key, .status = 401, .silence = Seconds(3)}});
  use_model(server, "", "key_env: MODEL_CREDENTIAL");
  const auto run = space_.start({"run"});
  ASSERT_TRUE(eventually([&] { return server.heard().size() == 3; }));
  std::string seen;
  const std::vector<pid_t> workers = descendants(run->pid());
  EXPECT_FALSE(workers.empty());
  for (const pid_t pid : workers) {
    for (const char* file : {"environ", "cmdline"})
      seen += read_bytes(fs::path("/proc") / std::to_string(pid) / file, kMiB);
  }
  const Result result = run->wait();
  EXPECT_TRUE(exited(space_.hone({"report"}), 0));
  seen += result.out + result.err + space_.hone({"dataset"}).out + space_.hone({"export", "-o", "-"}).out;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(space_.path())) {
    if (entry.is_regular_file()) seen += read_bytes(entry, 64 * kMiB);
  }
  EXPECT_TRUE(contains(seen, "quotes [a key]"));
  EXPECT_FALSE(contains(seen, key));
}

}  // namespace
}  // namespace hone::test
