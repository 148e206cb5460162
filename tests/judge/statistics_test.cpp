// The stopping rules, on made-up samples.
#include "measure/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace hone::test {
namespace {

// A challenger and a champion on the cases of one shape.
struct Matchup {
  std::vector<double> speedups;
  std::vector<double> noise{0.003};  // of one timed call; the cases take these in turn
  double stalls = 0;                 // the share of calls that take 1.2 to 5 times as long
};

class Simulation {
 public:
  explicit Simulation(Matchup matchup) : matchup_(std::move(matchup)) {}

  // In as many trials, each with a screen, a final and its confirmation.
  int promotions_in(int trials) {
    int promotions = 0;
    for (int trial = 0; trial < trials; ++trial) {
      if (wins(kScreen) && wins(kPromotion) && (is_landslide(ratios_) || wins(kPromotion))) ++promotions;
    }
    return promotions;
  }

  Ratios sample(size_t rounds) {
    ratios_.assign(matchup_.speedups.size(), {});
    for (size_t round = 0; round < rounds; ++round) add_round();
    return ratios_;
  }

  [[nodiscard]] int pairs() const { return pairs_; }

 private:
  bool wins(const StoppingRule& rule) {
    Decision decision = rule.decide(sample(1));
    for (; decision == Decision::undecided; decision = rule.decide(ratios_)) add_round();
    return decision == Decision::faster;
  }

  void add_round() {
    for (size_t i = 0; i < ratios_.size(); ++i, ++pairs_) {
      const double noise = matchup_.noise[i % matchup_.noise.size()];
      const double champion = matchup_.speedups[i] * disturbance(noise);
      ratios_[i].push_back(champion / disturbance(noise));
    }
  }

  double disturbance(double noise) {
    const double usual = std::lognormal_distribution<>(0, noise)(random_);
    if (!std::bernoulli_distribution(matchup_.stalls)(random_)) return usual;
    return usual * std::uniform_real_distribution<>(1.2, 5)(random_);
  }

  Matchup matchup_;
  std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same samples in every run
  Ratios ratios_;
  int pairs_ = 0;
};

int promotions(const Matchup& matchup, int trials) { return Simulation(matchup).promotions_in(trials); }

std::string describe(const Matchup& matchup) {
  return testing::PrintToString(std::tie(matchup.speedups, matchup.noise, matchup.stalls));
}

// One to five cases with this speed-up each, under every kind of noise.
std::vector<Matchup> everywhere(double speedup) {
  std::vector<Matchup> matchups;
  for (size_t cases = 1; cases <= 5; ++cases) {
    for (const std::vector<double>& noise : {std::vector{0.003}, {0.01}, {0.01, 0.001, 0.003}}) {
      for (const double stalls : {0.0, 0.02}) matchups.push_back({std::vector(cases, speedup), noise, stalls});
    }
  }
  return matchups;
}

TEST(StoppingRules, ChampionBeatsItselfAtMostTwiceIn200) {
  for (const Matchup& matchup : everywhere(1)) EXPECT_LE(promotions(matchup, 200), 2) << describe(matchup);
}

TEST(StoppingRules, ThreePercentWinsTenTimesInTen) {
  for (const Matchup& matchup : everywhere(1.03)) EXPECT_EQ(promotions(matchup, 10), 10) << describe(matchup);
}

TEST(StoppingRules, GainOnTheMeanWinsHoweverItIsSpread) {
  const std::vector<std::vector<double>> gains{{1.02, 1.02, 1.02, 1.30},  {1, 1, 1, 2},  {1, 1, 1, 1, 1.16},
                                               {0.9, 0.9, 0.9, 0.9, 3},   {0.5, 2.2},    {0.97, 0.97, 1.2},
                                               {1.5, 1.5, 1.5, 1.5, 0.3}, {0.8, 3, 3, 3}};
  for (const std::vector<double>& speedups : gains) {
    for (const Matchup& matchup : {Matchup{speedups}, Matchup{speedups, {0.003, 0.01}, 0.02}}) {
      EXPECT_EQ(promotions(matchup, 20), 20) << describe(matchup);
    }
  }
}

TEST(StoppingRules, NoGainOnTheMeanLosesHoweverItIsSpread) {
  const std::vector<std::vector<double>> losses{{1.03, 1.03, 1.03, 1.03, 0.33}, {3, 3, 3, 3, 0.01}, {2, 0.5},
                                                {1.1, 1.1, 1.1, 0.7},           {1.05, 1.05, 0.9},  {0.97}};
  for (const std::vector<double>& speedups : losses) {
    for (const Matchup& matchup : {Matchup{speedups}, Matchup{speedups, {0.003, 0.01}, 0.02}}) {
      EXPECT_EQ(promotions(matchup, 200), 0) << describe(matchup);
    }
  }
}

TEST(StoppingRules, ClearLossAndLandslideTakeFewPairs) {
  const auto pairs = [](const Matchup& matchup) {
    Simulation simulation(matchup);
    simulation.promotions_in(1);
    return simulation.pairs();
  };
  EXPECT_EQ(pairs({{0.9}}), 3);
  EXPECT_EQ(pairs({{0.9, 0.9, 1, 1.1}}), 8);
  EXPECT_EQ(pairs({{3}}), 3 + 3);
  EXPECT_EQ(pairs({{1.1}}), 3 + 8 + 8);
}

TEST(Landslide, NeedsThreeRoundsAndTwofoldOnTheMeanOfTheWorstPairs) {
  EXPECT_TRUE(is_landslide({{2.1, 9, 2.2}}));
  EXPECT_TRUE(is_landslide({{1, 1, 1}, {5, 5, 5}}));
  EXPECT_FALSE(is_landslide({{9, 9}}));
  EXPECT_FALSE(is_landslide({{1}, {1}, {100}})) << "one stall of the champion";
  EXPECT_FALSE(is_landslide({{1, 1, 1}, {100, 1, 100}}));
  EXPECT_FALSE(is_landslide({{3, 3, 3}, {3, 3, 3}, {0.5, 0.5, 0.5}}));
}

TEST(SpeedupEstimate, IsTheGeometricMeanOfTheCasesWithoutTheirStrays) {
  const Speedup speedup = estimate_speedup({{1, 1, 50, 1, 1}, {4, 0.1, 4, 4, 4}}, 0.995);
  EXPECT_DOUBLE_EQ(speedup.estimate, 2);
  EXPECT_DOUBLE_EQ(speedup.low, 2);
  EXPECT_DOUBLE_EQ(speedup.high, 2);
  EXPECT_EQ(speedup.pairs, 10);
}

TEST(SpeedupEstimate, EachBoundHoldsAboutAsOftenAsItClaims) {
  for (const size_t rounds : {3, 5, 12}) {
    Simulation simulation({{1, 2, 4}, {0.01, 0.001, 0.003}});
    int too_high = 0;
    int too_low = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      const Speedup speedup = estimate_speedup(simulation.sample(rounds), 0.9);
      too_high += speedup.low > 2 ? 1 : 0;
      too_low += speedup.high < 2 ? 1 : 0;
    }
    EXPECT_NEAR(too_high, 200, 50) << rounds << " rounds";
    EXPECT_NEAR(too_low, 200, 50) << rounds << " rounds";
  }
}

}  // namespace
}  // namespace hone::test
