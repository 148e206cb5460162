#include <atomic>
#include <csignal>

#include "tests/fixture/episodes.h"

namespace hone::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

// A model that never finishes: each of its messages makes the draft a little faster.
class EpisodeLimit : public EpisodeTest {
 protected:
  static constexpr const char* kPrice = "max_tokens: 100, price: {input: 0, output: 1000}";  // $0.10 a message

  const ModelServer endless_{[](size_t index, const Heard&) {
    const int before = 256 - static_cast<int>(index);
    return chat_calls({repeat(before - 1, before)});
  }};
};

TEST_F(EpisodeLimit, OnCallsHandsInTheFastestDraftThatWasTimed) {
  const ModelServer server(
      {chat_calls({repeat(1), {"time"}}), chat_calls({repeat(64, 1), {"time"}}), chat_calls({{"read"}})});
  use_model(server, "episode: {calls: 4}");
  ASSERT_TRUE(exited(run_once(), 0));
  EXPECT_THAT(calls("result").at(3), HasSubstr("only `finish` is left"));
  EXPECT_EQ(episode()["ending"], "its 4 calls were used");
  EXPECT_EQ(server.heard().size(), 3);
  EXPECT_THAT(space_.hone({"show", "2", "--source"}).out, HasSubstr("kRepeats = 1;"));
}

TEST_F(EpisodeLimit, OnDollarsIsNeverPassed) {
  use_model(endless_, "episode: {usd: 0.35}", kPrice);
  const json run = space_.hone({"run", "--attempts", "1", "--json"}).json();
  EXPECT_EQ(endless_.heard().size(), 3);
  EXPECT_NEAR(run["usd"].get<double>(), 0.3, 1e-9);
  EXPECT_THAT(episode()["ending"].get<std::string>(), HasSubstr("episode.usd"));
}

TEST_F(EpisodeLimit, OfTheRunHoldsInsideAnEpisode) {
  use_model(endless_, "search: {calls: 1}", kPrice);
  const json run = space_.hone({"run", "--usd", "0.45", "--json"}).json();
  EXPECT_EQ(endless_.heard().size(), 4);
  EXPECT_NEAR(run["usd"].get<double>(), 0.4, 1e-9);
  EXPECT_THAT(space_.hone({"show", "2", "--source"}).out, HasSubstr("kRepeats = 252;"));
}

TEST_F(EpisodeLimit, ThatPaysForNoCallIsNamed) {
  use_model(endless_, "episode: {usd: 0.0001}", kPrice);
  EXPECT_TRUE(exited(run_once(), 1, "raise episode.usd"));
  EXPECT_TRUE(endless_.heard().empty());
}

TEST_F(EpisodeLimit, OnGpuSecondsLeavesTheOtherTools) {
  const ModelServer server(
      {chat_calls({{"check"}}), chat_calls({repeat(1), {"time"}}), chat_calls({{"compile"}, finish()})});
  use_model(server, "episode: {gpu_seconds: 0.0001}");
  ASSERT_TRUE(exited(run_once(), 0));
  EXPECT_THAT(calls("effect"), ElementsAre("passed", "edited", "refused", "done", "finished"));
  EXPECT_THAT(outcomes(), ElementsAre("promoted"));
}

TEST_F(EpisodeLimit, AModelThatOnlyTalksIsStopped) {
  const ModelServer server({chat_calls({repeat(1)}), chat("Let me think.")});
  use_model(server);
  ASSERT_TRUE(exited(run_once(), 0));
  EXPECT_EQ(server.heard().size(), 4);
  EXPECT_THAT(server.heard().back().user(), HasSubstr("called no tool"));
  EXPECT_THAT(outcomes(), ElementsAre("promoted"));
}

class EpisodeResume : public EpisodeTest, public testing::WithParamInterface<int> {};

TEST_P(EpisodeResume, GoesOnFromTheLastAnsweredCall) {
  const auto script =
      in_every_episode({chat_calls({repeat(1), {"check"}}), chat_calls({{"time"}}), chat_calls({finish()})});
  const ModelServer server([&](size_t index, const Heard& heard) {
    Response response = script(index, heard);
    if (index == 1) response.silence = Seconds(600);
    return response;
  });
  use_model(server);
  const std::unique_ptr<Running> run = space_.start({"run", "--attempts", "1"});
  ASSERT_TRUE(eventually([&] { return server.heard().size() == 2; }));
  const json before = episode()["rounds"][0];
  run->signal(GetParam());
  run->wait();

  ASSERT_TRUE(exited(space_.hone({"run", "--resume"}), 0));
  EXPECT_THAT(outcomes(), ElementsAre("promoted"));
  EXPECT_THAT(calls("tool"), ElementsAre("edit", "check", "time", "finish"));
  EXPECT_EQ(episode()["rounds"][0], before);
  ASSERT_EQ(server.heard().size(), 4);
  EXPECT_EQ(server.heard()[2].body()["messages"], server.heard()[1].body()["messages"]);
}

INSTANTIATE_TEST_SUITE_P(After, EpisodeResume, testing::Values(SIGKILL, SIGINT));

TEST_F(EpisodeLimit, AKillDuringACallRunsThatCallAgainAndAsksNothingTwice) {
  const ModelServer server(
      in_every_episode({chat_calls({{"edit", {{"content", candidate_source("spins")}}}, {"check"}}),
                        chat_calls({{"edit", {{"content", repeating(1)}}}, finish()})}));
  use_model(server);
  const std::unique_ptr<Running> run = space_.start({"run", "--attempts", "1"});
  ASSERT_TRUE(eventually([&] {
    return space_.hone({"episode", "show", "1"}).out.find("Call 2: check\n--- It is waiting") != std::string::npos;
  }));
  run->signal(SIGKILL);
  run->wait();
  ASSERT_TRUE(exited(space_.hone({"run", "--resume", "--set", "limits.run_seconds=1"}), 0));
  EXPECT_THAT(calls("effect"), ElementsAre("edited", "failed", "edited", "finished"));
  EXPECT_EQ(server.heard().size(), 2);
}

}  // namespace
}  // namespace hone::test
