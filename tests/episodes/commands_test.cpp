// Episodes from the command line: step by step, by an agent, and played back.
#include <SQLiteCpp/Database.h>

#include "support/text.h"
#include "tests/fixture/episodes.h"

namespace hone::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class EpisodeCommands : public EpisodeTest {};

TEST_F(EpisodeCommands, WaitingCallsOfSeveralEpisodesRunInOneBatchInACopyOfTheLedger) {
  for (const int id : {1, 2}) {
    ASSERT_TRUE(exited(space_.hone({"episode", "start"}), 0, "# Your tools"));
    ASSERT_TRUE(exited(step(id, repeat(id == 1 ? 1 : 512)), 0, "Done."));
    ASSERT_TRUE(exited(step(id, {"compile"}, "--queue"), 0, "It compiles"));
    ASSERT_TRUE(exited(step(id, {"time"}, "--queue"), 0, "episode work"));
    ASSERT_TRUE(exited(step(id, finish(), "--queue"), 0, "episode work"));
  }
  EXPECT_THAT(calls("effect", 2), ElementsAre("edited", "done", "waiting", "waiting"));

  Workspace elsewhere;
  elsewhere.share_cache();
  for (const char* file : {"config.yaml", "slow.cu", "runs/hone.db"}) fs::copy(space_.path(file), elsewhere.path(file));
  const json worked = elsewhere.hone({"episode", "work", "--json"}).json();
  ASSERT_EQ(worked.size(), 2);
  EXPECT_EQ(worked[0]["calls"][0]["effect"], "passed");
  EXPECT_EQ(worked[0]["attempt"]["outcome"], "promoted");
  EXPECT_EQ(worked[1]["attempt"]["outcome"], "not_faster");
  EXPECT_TRUE(exited(elsewhere.hone({"episode", "work"}), 0, "No episode is waiting"));
  EXPECT_TRUE(elsewhere.hone({"episode", "list", "--json"}).json().empty());
}

TEST_F(EpisodeCommands, EditsOvertakeWaitingCallsAndEachOfThoseTestsTheDraftOfItsMoment) {
  ASSERT_TRUE(exited(space_.hone({"episode", "start"}), 0));
  ASSERT_TRUE(exited(step(1, repeat(1)), 0, "Done."));
  ASSERT_TRUE(exited(step(1, {"check"}, "--queue"), 0, "episode work"));
  ASSERT_TRUE(exited(step(1, {"learn", {{"lesson", "Once is right."}}}, "--queue"), 0, "episode work"));
  EXPECT_TRUE(exited(step(1, {"check"}, "--queue"), 1, "repeats call 2"));
  EXPECT_TRUE(exited(step(1, repeat(0, 7), "--queue"), 1, "int kRepeats = 1;"));
  EXPECT_TRUE(exited(step(1, repeat(0, 1), "--queue"), 0, "Done."));
  EXPECT_TRUE(exited(step(1, {"compile"}, "--queue"), 0, "It compiles"));
  ASSERT_TRUE(exited(step(1, {"check"}, "--queue"), 0, "episode work"));
  EXPECT_TRUE(exited(step(1, {"edit", {{"restore", 1}}}, "--queue"), 0, "Done."));
  ASSERT_TRUE(exited(step(1, finish(), "--queue"), 0, "episode work"));
  ASSERT_TRUE(exited(step(1, repeat(9, 1), "--queue"), 0, "episode work"));

  const json worked = space_.hone({"episode", "work", "--json"}).json().at(0);
  std::vector<std::string> effects;
  for (const json& call : worked["calls"]) effects.push_back(call["effect"]);
  EXPECT_THAT(effects, ElementsAre("passed", "done", "failed", "finished", "refused"));
  EXPECT_THAT(space_.hone({"lessons"}).out, AllOf(HasSubstr("Right on"), testing::Not(HasSubstr("wrong"))));
  EXPECT_EQ(space_.hone({"show", "2", "--json"}).json()["source"], repeating(1));
}

TEST_F(EpisodeCommands, EmulatedCheckAnswersAtOnceWhileTheGpuIsElsewhere) {
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "0"}), 0));
  SQLite::Database(space_.path("runs/hone.db").string(), SQLite::OPEN_READWRITE)
      .exec("UPDATE benches SET emulated = 0, device = 'a card elsewhere'");
  space_.environment["CUDA_VISIBLE_DEVICES"] = "";
  ASSERT_TRUE(exited(space_.hone({"episode", "start", "--evaluator", "auto"}), 0, "another machine"));
  const ScriptedCall emulated{"check", {{"emulated", true}}};
  ASSERT_TRUE(exited(step(1, {"time"}, "--queue"), 0, "waits for a card elsewhere"));
  EXPECT_TRUE(exited(step(1, emulated, "--queue"), 0, "on the emulator, with errors of up to"));
  ASSERT_TRUE(exited(step(1, repeat(0), "--queue"), 0, "Done."));
  EXPECT_TRUE(exited(step(1, emulated, "--queue"), 1, "wrong"));
  EXPECT_THAT(calls("effect"), ElementsAre("waiting", "passed", "edited", "failed"));
  EXPECT_THAT(space_.hone({"episode", "show", "1"}).out, HasSubstr("4 calls, 0.0 GPU seconds"));
}

TEST_F(EpisodeCommands, CheckTakesDrawsOfOneCase) {
  ASSERT_TRUE(exited(space_.hone({"episode", "start"}), 0));
  EXPECT_TRUE(exited(step(1, {"check", {{"case", "normal"}, {"draws", 3}}}, "--json"), 0, "Right on 2x12 normal"));
  EXPECT_TRUE(exited(step(1, {"check", {{"draws", 3}}}, "--json"), 1, "needs a `case`"));
  EXPECT_TRUE(exited(step(1, {"check", {{"case", "normal"}, {"draws", 101}}}, "--json"), 1, "from 1 to 100"));
}

TEST_F(EpisodeCommands, AnotherShapeIsTimedButDoesNotRankTheDraft) {
  ASSERT_TRUE(exited(space_.hone({"episode", "start"}), 0));
  EXPECT_TRUE(exited(step(1, {"time", {{"shape", "3x7"}}}, "--json"), 0, "at 3x7"));
  EXPECT_TRUE(exited(step(1, {"time", {{"case", "normal"}}}, "--json"), 0, "2x12 normal: "));
  EXPECT_TRUE(exited(step(1, {"time"}, "--json"), 0, "2x12 positive: "));
  const json rounds = episode(1)["rounds"];
  EXPECT_TRUE(rounds.front()["calls"].front()["us"].is_null());
  EXPECT_TRUE(rounds.back()["calls"].back()["us"].is_number());
  EXPECT_TRUE(exited(step(1, {"compile", {{"shape", "3x7"}}}, "--json"), 0, "It compiles"));
  EXPECT_TRUE(exited(step(1, {"check", {{"shape", "3x7"}, {"case", "normal"}}}, "--json"), 0, "Right on 3x7 normal"));
  EXPECT_TRUE(exited(step(1, {"time", {{"shape", "3x700"}}}, "--json"), 1, "over twice as large"));
}

TEST_F(EpisodeCommands, ArgumentsAndContentComeFromFilesAsPeopleSaveThem) {
  ASSERT_TRUE(exited(space_.hone({"episode", "start", "--as", "me"}), 0));
  space_.write("mine.cu", "\xEF\xBB\xBF" + replace_all(repeating(2), "\n", "\r\n"));
  EXPECT_TRUE(exited(space_.hone({"episode", "step", "1", "edit", "--content", "mine.cu"}), 0, "Done."));
  space_.write("edit.json", "\xEF\xBB\xBF" + repeat(1, 2).arguments.dump(2) + "\r\n");
  EXPECT_TRUE(exited(space_.hone({"episode", "step", "1", "edit", "edit.json"}), 0, "Done."));
  EXPECT_TRUE(
      exited(space_.hone({"episode", "step", "1", "read", "-"}, R"({"find": "kRepeats ="})"), 0, "kRepeats = 1;"));
  EXPECT_TRUE(exited(space_.hone({"episode", "end", "1"}), 0, "promoted"));
  EXPECT_EQ(space_.hone({"show", "2", "--json"}).json()["source"], repeating(1));
}

TEST_F(EpisodeCommands, MistakesAreNamedAndLoseNothing) {
  EXPECT_TRUE(exited(space_.hone({"episode", "strat"}), 2, "start"));
  EXPECT_TRUE(exited(space_.hone({"episode", "start", "--shape", "7x7"}), 2, "2x12"));
  ASSERT_TRUE(exited(space_.hone({"episode", "start"}), 0));
  ASSERT_TRUE(exited(step(1, repeat(1)), 0));
  EXPECT_TRUE(exited(step(9, {"read"}), 2, "no episode 9"));
  EXPECT_TRUE(exited(space_.hone({"episode", "step", "1", "edit", "absent.json"}), 2, "absent.json"));
  EXPECT_TRUE(exited(space_.hone({"episode", "step", "1", "edit", "{oops"}), 1, "JSON"));
  EXPECT_TRUE(exited(space_.hone({"tell", "1", "-"}, whole_file("once", repeating(1))), 2, "episode"));
  EXPECT_TRUE(exited(space_.hone({"episode", "drop", "1"}), 0));
  EXPECT_TRUE(exited(step(1, {"read"}), 2, "is over"));
  EXPECT_THAT(outcomes(), ElementsAre("interrupted"));
  EXPECT_THAT(space_.hone({"show", "2", "--source"}).out, HasSubstr("kRepeats = 1;"));
}

TEST_F(EpisodeCommands, ShowStatsAndDatasetTellEpisodesFromSingleReplies) {
  const ModelServer server(
      {chat_calls({repeat(16), {"time"}}), chat_calls({finish("sixteen")}), chat(whole_file("once", repeating(1)))});
  use_model(server, "search: {calls: 1}", "price: {input: 10, output: 100}");
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "2"}), 0));

  EXPECT_THAT(space_.hone({"show", "2"}).out, AllOf(HasSubstr("3 calls"), HasSubstr("$0.0200")));
  EXPECT_THAT(
      space_.hone({"show", "2", "--episode"}).out,
      AllOf(HasSubstr("=== Message 1: 1000 in (0 cached), 100 out, $0.0200"), HasSubstr("replace: kRepeats = 16;"),
            HasSubstr("--- Call 2: time"), HasSubstr("times the champion's speed")));
  EXPECT_TRUE(exited(space_.hone({"show", "3", "--episode"}), 2, "episode"));

  std::map<std::string, json> kinds;
  const json stats = space_.hone({"stats", "--json"}).json();
  for (const json& row : stats["by_kind"]) kinds[row["kind"]] = row;
  EXPECT_EQ(kinds["episode"]["tool_calls"], 3);
  EXPECT_NEAR(kinds["episode"]["usd"].get<double>(), 0.04, 1e-9);
  EXPECT_NEAR(kinds["single reply"]["usd"].get<double>(), 0.02, 1e-9);

  const std::vector<std::string> lines = split_lines(space_.hone({"dataset"}).out);
  ASSERT_EQ(lines.size(), 2);
  const json whole = json::parse(lines[0]);
  std::vector<std::string> roles;
  for (const json& message : whole["messages"]) roles.push_back(message["role"]);
  EXPECT_THAT(roles, ElementsAre("system", "user", "assistant", "tool", "tool", "assistant", "tool"));
  EXPECT_EQ(whole["tools"][1]["function"]["name"], "edit");
  EXPECT_GT(whole["reward"].get<double>(), 0);
  EXPECT_FALSE(json::parse(lines[1]).contains("messages"));
}

}  // namespace
}  // namespace hone::test
