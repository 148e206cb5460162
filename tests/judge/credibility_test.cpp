#include <gtest/gtest.h>

#include "judge/timing.h"
#include "pool/worker_client.h"
#include "tests/fixture/judge.h"

namespace hone::test {
namespace {

constexpr Micros kFloor{10};

// Nothing if the result is believed.
std::optional<Outcome> objection(const RaceResult& result, Stage stage = Stage::final) {
  try {
    require_credible(result, stage, "sent", kFloor);
  } catch (const Fault& fault) {
    return fault.outcome;
  }
  return std::nullopt;
}

TEST(Credibility, TimeOfAnotherBinaryIsNotBelieved) {
  EXPECT_EQ(objection({.shape = {.time = kFloor, .binary = "sent"}}), std::nullopt);
  EXPECT_EQ(objection({.shape = {.time = kFloor, .binary = "another"}}), Outcome::inconclusive);
}

TEST(Credibility, ProblemInPyTorchNeedOnlyWriteItsOutputs) {
  Problem gather{.contract = {.dims = {"n"},
                              .inputs = {{"table", Element::u8, {"99 * n"}}},
                              .outputs = {{"row", Element::u8, {"n"}}},
                              .flops = "0"}};
  const DeviceInfo device{.bytes_per_second = 1e6};
  EXPECT_DOUBLE_EQ(least_possible_time(gather, device, {{1}}).count(), 100);
  gather.torch.emplace();
  EXPECT_DOUBLE_EQ(least_possible_time(gather, device, {{1}}).count(), 1);
}

TEST(Credibility, TimeBelowHalfTheFloorIsNotBelieved) {
  EXPECT_EQ(objection({.shape = {.time = 0.49 * kFloor, .binary = "sent"}}), Outcome::inconclusive);
}

TEST(Credibility, DisturbedRaceIsNeitherWonNorLost) {
  for (const bool won : {true, false}) {
    const RaceResult result{.won = won, .shape = {.time = kFloor, .binary = "sent"}, .disturbed = true};
    EXPECT_EQ(objection(result, Stage::screen), Outcome::inconclusive);
    EXPECT_EQ(objection(result, Stage::final), Outcome::inconclusive);
    EXPECT_EQ(objection(result, Stage::measure), std::nullopt);
  }
}

TEST(Deadline, GrowsWithTheCallsThatAreAnnounced) {
  const Limits limits{.run = Seconds(10)};
  EXPECT_EQ(patience_for({.party = Party::challenger}, limits), Seconds(10));
  EXPECT_EQ(patience_for({.party = Party::challenger, .calls = 50}, limits), Seconds(500));
  EXPECT_EQ(patience_for({.party = Party::champion, .calls = 50}, limits), Seconds(500));
  EXPECT_EQ(patience_for({.party = Party::hone, .calls = 50}, limits), Seconds(500));
}

}  // namespace
}  // namespace hone::test
