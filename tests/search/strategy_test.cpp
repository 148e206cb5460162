#include "search/strategy.h"

#include <gmock/gmock.h>

#include "search/gather_context.h"
#include "search/yield.h"

namespace hone::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

// A ledger in which the test is both the model and the judge.
class Strategy : public testing::Test {
 protected:
  Strategy() {
    for (const Shape& shape : {near_floor_, far_})
      judge(ledger_.add_attempt(run_, {"seed", "", {}, shape, {"seed"}}), shape, 100);
  }

  void judge(AttemptId id, const Shape& shape, std::optional<double> us) {
    const std::vector<Champion> champions = ledger_.champions(bench_);
    const Champion* champion = champion_of(champions, shape);
    Verdict verdict{Outcome::compile_error};
    if (us) {
      const bool wins = champion == nullptr || *us < champion->time.count();
      verdict = {
          .outcome = wins ? Outcome::promoted : Outcome::not_faster,
          .shapes = {{shape, Micros(*us), champion ? std::optional(champion->attempt) : std::nullopt, {}, wins}}};
    }
    ASSERT_TRUE(ledger_.add_verdict(id, verdict, {}));
  }

  // The reply takes `us`, or does not compile.
  AttemptId play(const Turn& turn, std::optional<double> us, const std::string& idea = "") {
    const CallId call = ledger_.add_call({.run = run_.id, .turn = turn, .prompt = {"system", "user"}});
    const Proposal proposal{"model", idea, turn.parent, turn.shape, {"int x" + std::to_string(number(call)) + ";"}};
    const AttemptId id = ledger_.add_answer(run_, call, {}, proposal, {}).value();
    judge(id, turn.shape, us);
    return id;
  }

  Turn next(const std::optional<Shape>& only) {
    state_.refresh();
    return choose_turn(state_, settings_, random_, {only}).value();
  }

  const Shape near_floor_{{1}}, far_{{2}};
  TempDir folder_;
  Ledger ledger_{folder_.path(), Ledger::Access::write};
  Bench bench_ = ledger_.add_bench({.problem = "p", .shapes = {{near_floor_, 1, Micros(90)}, {far_, 1, Micros(1)}}});
  hone::Run run_ = ledger_.add_run({.bench = bench_.id, .command = "run"});
  SearchState state_{ledger_, bench_};
  SearchSettings settings_{.plateau = 1000};
  Random random_{bench_.shapes.size()};
};

TEST_F(Strategy, ShapeWithTheMostRoomGetsTheMostTurns) {
  int far = 0;
  for (int i = 0; i < 200; ++i) far += next({}).shape == far_ ? 1 : 0;
  EXPECT_GT(far, 180);
}

TEST_F(Strategy, RepairsAreBounded) {
  AttemptId broken = play(next(far_), {});
  for (int i = 0; i < settings_.repairs; ++i) {
    const Turn turn = next(far_);
    EXPECT_EQ(turn.move, Move::repair);
    EXPECT_EQ(turn.parent, broken);
    broken = play(turn, {});
  }
  EXPECT_NE(next(far_).move, Move::repair);
}

TEST_F(Strategy, SlowRewriteGetsItsTurnsAndThenLeavesAFullBeam) {
  settings_.beam = 1;
  Turn rewrite = next(far_);
  rewrite.move = Move::rewrite;
  AttemptId line = play(rewrite, 900);
  for (int i = 1; i <= settings_.grace; ++i) {
    const Turn turn = next(far_);
    EXPECT_EQ(turn.parent, line);
    line = play(turn, 900 - 100 * i);
  }
  for (int i = 0; i < 50; ++i) EXPECT_EQ(next(far_).parent, rewrite.parent);
}

TEST_F(Strategy, StalledShapeSeesEveryMoveAndEveryLineageOfTheBeam) {
  settings_.grace = 0;
  Turn turn = next(far_);
  play(turn, 101);
  turn.move = Move::rewrite;
  const AttemptId rival = play(turn, 120);
  std::set<Move> moves;
  std::set<std::optional<AttemptId>> parents;
  for (int i = 0; i < 200; ++i) {
    const Turn drawn = next(far_);
    moves.insert(drawn.move);
    parents.insert(drawn.parent);
  }
  EXPECT_THAT(moves, ElementsAre(Move::refine, Move::combine, Move::rewrite, Move::simplify));
  EXPECT_THAT(parents, ElementsAre(turn.parent, rival));
}

TEST_F(Strategy, ControlNeverBuildsOnAReply) {
  settings_.strategy = hone::Strategy::best_of_n;
  const Turn first = next(far_);
  play(first, 50);
  play(next(far_), {});
  EXPECT_EQ(next(far_).parent, first.parent);
  EXPECT_EQ(next(far_).move, Move::refine);
}

TEST_F(Strategy, DeadEndLapsesOnceTheChampionHasMovedOn) {
  const auto dead_ends = [&] {
    const Turn turn = next(far_);
    return gather(ledger_, {}, state_, turn, true).dead_ends.size();
  };
  const Turn turn = next(far_);
  for (int i = 0; i < 9; ++i) play(turn, 200, std::to_string(i));
  EXPECT_EQ(dead_ends(), 3);
  play(turn, 50, "a leap");
  EXPECT_EQ(dead_ends(), 0);
}

TEST(ModelShares, FollowGainPerDollarAndStarveNobody) {
  const auto call = [](const std::string& model, double usd) {
    return Exchange{.call = {.model = model, .turn = {.to_beat = Micros(110)}},
                    .answer = {.usage = {.usd = usd}},
                    .outcome = Outcome::promoted,
                    .time = Micros(100)};
  };
  const std::vector<ModelSettings> models{{.model = "cheap"}, {.model = "dear"}};
  EXPECT_THAT(model_shares({call("cheap", 1)}, models), ElementsAre(0, 1));
  EXPECT_THAT(model_shares({call("cheap", 1), call("dear", 9)}, models),
              ElementsAre(DoubleNear(0.86, 1e-9), DoubleNear(0.14, 1e-9)));
}

TEST(Wilson, MatchesThePublishedInterval) {
  EXPECT_NEAR(wilson(81, 263).low, 0.2553, 1e-4);
  EXPECT_NEAR(wilson(81, 263).high, 0.3662, 1e-4);
  EXPECT_NEAR(wilson(0, 20).high, 0.1611, 1e-4);
}

}  // namespace
}  // namespace hone::test
