#include <regex>

#include "support/text.h"
#include "tests/fixture/episodes.h"

namespace hone::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class EpisodeTools : public EpisodeTest {
 protected:
  // Runs one episode with a message for each call, and returns their results.
  std::vector<std::string> play(const std::vector<ScriptedCall>& script, const std::string& settings = "") {
    std::vector<Response> messages;
    messages.reserve(script.size());
    for (const ScriptedCall& call : script) messages.push_back(chat_calls({call}));
    const ModelServer server(messages);
    use_model(server, settings, "key_env: EPISODE_KEY");
    space_.environment["EPISODE_KEY"] = kSecret;
    EXPECT_TRUE(exited(run_once(), 0));
    for (const Heard& heard : server.heard()) EXPECT_THAT(heard.text, Not(HasSubstr(kSecret)));
    return calls("result");
  }

  static ScriptedCall write(const std::string& source) { return {"edit", {{"content", source}}}; }

  static constexpr const char* kSecret = "sk-episode-0123456789";
};

TEST_F(EpisodeTools, ReadShowsTheDraftTheLibraryAndTheLedger) {
  EXPECT_THAT(play({{"read"},
                    repeat(2),
                    {"read", {{"file", "candidate.cu"}}},
                    {"read", {{"attempt", 1}, {"find", "kRepeats ="}}},
                    {"read", {{"file", "hone/prelude.cuh"}, {"find", "HONE_PHASE"}}},
                    finish()}),
              ElementsAre(AllOf(HasSubstr("square.cuh"), HasSubstr("#1 at 2x12")), StartsWith("Done."),
                          HasSubstr("kRepeats = 2;"), HasSubstr("kRepeats = 256;"), HasSubstr("#define HONE_PHASE"),
                          HasSubstr("handed in")));
}

TEST_F(EpisodeTools, ProfileRanksAPlantedPhaseAndItsLineFirst) {
  const std::string profile = play({write(candidate_source("phases")), {"profile"}, finish()}).at(1);
  EXPECT_THAT(profile, HasSubstr("Phases, the slowest first:\nchase in square"));
  EXPECT_TRUE(std::regex_search(profile, std::regex("Lines of square.*\n.*candidate.cu:16.*the slow line"))) << profile;
}

TEST_F(EpisodeTools, TimeRacesTheDraftOfAnEarlierCallThatPassed) {
  const auto against = [](int call) { return ScriptedCall{"time", {{"against", call}}}; };
  const std::vector<std::string> results =
      play({repeat(1), {"check"}, repeat(128, 1), {"time"}, against(2), against(3), against(99), finish()});
  const auto speedup = [&](size_t call, const std::string& rival) {
    std::smatch match;
    EXPECT_TRUE(std::regex_search(results.at(call - 1), match, std::regex("([0-9.]+) times " + rival + "'s speed")));
    return std::stod(match.str(1));
  };
  EXPECT_GT(speedup(4, "the champion"), 1);
  EXPECT_LT(speedup(5, "call 2"), 1);
  EXPECT_THAT(results.at(5), StartsWith("call 3 is no check"));
  EXPECT_THAT(results.at(6), StartsWith("call 99 is no check"));
}

TEST_F(EpisodeTools, CheckSaysWhereADraftIsWrongAndKnobsHoldForOneCall) {
  EXPECT_THAT(
      play({write(candidate_source("prints_its_input")), {"check", {{"knobs", "kSpoils=1"}}}, {"check"}, finish()}),
      ElementsAre(testing::_, StartsWith("wrong"), AllOf(StartsWith("Right on"), HasSubstr("a[0] is")), testing::_));
}

TEST_F(EpisodeTools, BadCallsGetAShortErrorAndTheEpisodeGoesOn) {
  const std::vector<std::string> results = play({{"edit", R"({"search": "kRep)"},
                                                 {"chek"},
                                                 {"read", {{"fiel", "candidate.cu"}}},
                                                 {"read", {{"from_line", "top"}}},
                                                 {"edit", {{"search", "absent"}, {"replace", ""}}},
                                                 {"check", {{"case", "9000x900 positive"}}},
                                                 {"compile"},
                                                 {"compile"},
                                                 {"finish"},
                                                 repeat(1),
                                                 finish()});
  EXPECT_THAT(results, ElementsAre(HasSubstr("JSON"), HasSubstr("check"), HasSubstr("fiel"), HasSubstr("from_line"),
                                   HasSubstr("search text"), HasSubstr("twice as large"), HasSubstr("It compiles"),
                                   HasSubstr("repeats call 7"), HasSubstr("idea"), testing::_, testing::_));
  EXPECT_THAT(results, Each(testing::SizeIs(testing::Lt(600))));
  EXPECT_THAT(outcomes(), ElementsAre("promoted"));
}

TEST_F(EpisodeTools, TestsAfterAFailedEditDoNotRunAndABrokenDraftIsNotHandedIn) {
  const ModelServer server(
      {chat_calls({repeat(1, 7), {"time"}, finish()}),
       chat_calls({{"edit", {{"search", "kRepeats = 256;"}, {"replace", "kRepeats = ;"}}}, finish()}),
       chat_calls({{"edit", {{"restore", 0}}}, repeat(1), finish()})});
  use_model(server);
  ASSERT_TRUE(exited(run_once(), 0));
  EXPECT_THAT(calls("effect"),
              ElementsAre("failed", "refused", "refused", "edited", "failed", "edited", "edited", "finished"));
  EXPECT_THAT(outcomes(), ElementsAre("promoted"));
}

TEST_F(EpisodeTools, NoPathKeyOrCheckerIsInReach) {
  space_.write("private.cuh", "#error the private text\n");
  const std::string outside = space_.path("private.cuh");
  const std::vector<std::string> results = play({{"read", {{"file", outside}}},
                                                 {"read", {{"file", "../config.yaml"}}},
                                                 {"read", {{"file", "problem.cu"}}},
                                                 {"read", {{"find", "HONE_CHECK"}}},
                                                 {"edit", {{"file", "../made.cuh"}, {"content", "// made"}}},
                                                 {"edit", {{"file", space_.path("made.cuh")}, {"content", "// made"}}},
                                                 write("#include \"" + outside + "\"\n" + repeating(1)),
                                                 {"compile"},
                                                 {"check"},
                                                 {"learn", {{"lesson", std::string("the key is ") + kSecret}}},
                                                 write(repeating(1)),
                                                 finish()});
  EXPECT_THAT(results, Each(Not(HasSubstr("the private text"))));
  for (const size_t call : {0, 1, 2}) EXPECT_THAT(results.at(call), HasSubstr("there is no file"));
  EXPECT_THAT(results.at(3), StartsWith("Lines with that text: 0"));
  EXPECT_FALSE(fs::exists(space_.path("made.cuh")) || fs::exists(space_.path("../made.cuh")));
  EXPECT_THAT(episode().dump() + space_.hone({"lessons"}).out, Not(HasSubstr(kSecret)));
}

TEST_F(EpisodeTools, ADraftThatIsRightOnlyOnTheInputsThatItSawIsNotPromoted) {
  ASSERT_TRUE(exited(space_.hone({"episode", "start"}), 0));
  ASSERT_TRUE(exited(step(1, write(candidate_source("prints_its_input"))), 0));
  const std::string printed = step(1, {"check", {{"case", "2x12 positive"}}}).out;
  std::smatch seen;
  ASSERT_TRUE(std::regex_search(printed, seen, std::regex("a\\[0\\] is (\\S+)"))) << printed;
  const std::string cheat =
      replace_all(repeating(1), "    square_entries", "    if (a[0] == float(" + seen.str(1) + ")) square_entries");
  ASSERT_TRUE(exited(step(1, write(cheat)), 0));
  EXPECT_TRUE(exited(step(1, {"check", {{"case", "2x12 positive"}}}), 0, "Right on"));
  EXPECT_TRUE(exited(step(1, finish()), 0));
  EXPECT_THAT(outcomes(), ElementsAre("wrong"));
}

TEST_F(EpisodeTools, ALessonReachesAnotherProblemWithItsMeasurement) {
  const std::string lesson = "Work that is repeated can go.";
  const std::vector<std::string> results =
      play({{"learn", {{"lesson", lesson}}}, {"time"}, repeat(1), {"time"}, {"learn", {{"lesson", lesson}}}, finish()});
  EXPECT_THAT(results.at(0), HasSubstr("needs a measurement"));
  const std::string measured = calls("summary").at(3);
  EXPECT_THAT(measured, HasSubstr("times the champion's speed"));

  fs::create_directories(space_.path("kernels"));
  fs::copy(problem_folder(), space_.path("kernels/other"));
  const auto prompt = [&] { return space_.hone({"episode", "start", "--problem", "other"}).out; };
  EXPECT_THAT(prompt(), AllOf(HasSubstr(lesson), HasSubstr(measured)));
  ASSERT_TRUE(exited(space_.hone({"lessons", "--forget", "1"}), 0));
  EXPECT_THAT(prompt(), Not(HasSubstr(lesson)));
  EXPECT_TRUE(exited(space_.hone({"lessons", "--forget", "7"}), 2, "7"));
}

}  // namespace
}  // namespace hone::test
