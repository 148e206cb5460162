#include "measure/race.h"

#include <cmath>

#include "measure/statistics.h"

namespace hone {
namespace {

constexpr size_t kRecordedSamples = 7;  // of each case, behind a champion's time
constexpr size_t kPreviewSamples = 3;
constexpr RaceLength kLongestEmulated{12, 5};
constexpr Seconds kPauseForNeighbour{0.5};

class Race {
 public:
  Race(Harness& harness, LoadedProgram& challenger, LoadedProgram* champion, const std::vector<Case>& cases)
      : harness_(harness),
        challenger_(challenger),
        champion_(champion),
        cases_(cases),
        samples_(cases.size()),
        errors_(cases.size()) {}

  RaceResult run(Stage stage) {
    result_.won = champion_ == nullptr || wins(stage);
    size_t wanted = stage != Stage::screen && result_.won ? kRecordedSamples : 1;
    if (stage == Stage::preview) wanted = champion_ == nullptr ? kPreviewSamples : 1;
    for (size_t i = 0; i < cases_.size(); ++i) {
      while (samples_[i].size() < wanted) time_challenger(i);
    }
    return finish(stage);
  }

 private:
  bool wins(Stage stage) {
    if (stage == Stage::measure) return true;
    if (stage != Stage::final) return beats_champion(kScreen);
    return beats_champion(kPromotion) && (is_landslide(ratios_) || beats_champion(kPromotion));
  }

  // Starts afresh each time, so the samples that raised a hope are not the ones that confirm it.
  bool beats_champion(StoppingRule rule) {
    if (harness_.device().info().emulated) {
      if (rule.most.pairs > kLongestEmulated.pairs) rule.most = kLongestEmulated;
      rule.most_if_promising = rule.most;
    }
    ratios_.assign(cases_.size(), {});
    samples_.assign(cases_.size(), {});
    champion_samples_.assign(cases_.size(), {});
    Decision decision = Decision::undecided;
    for (size_t round = 0; decision == Decision::undecided; ++round) {
      for (size_t i = 0; i < cases_.size(); ++i) time_pair(i, (round + i) % 2 == 0);
      decision = rule.decide(ratios_);
    }
    result_.shape.speedup = estimate_speedup(ratios_, rule.confidence);
    return decision == Decision::faster;
  }

  void time_pair(size_t index, bool challenger_first) {
    if (challenger_first) time_challenger(index);
    const Sample champion = harness_.time(*champion_, Party::champion, cases_[index]);
    require_accuracy(champion.residuals);
    if (!challenger_first) time_challenger(index);
    champion_samples_[index].push_back(champion.time);
    ratios_[index].push_back(champion.time / samples_[index].back());
  }

  void time_challenger(size_t index) {
    const Sample sample = harness_.time(challenger_, Party::challenger, cases_[index]);
    require_accuracy(sample.residuals);
    samples_[index].push_back(sample.time);
    errors_[index] = std::max(errors_[index], sample.error);
    checked_.add({cases_[index], sample.residuals});
    const int clock = harness_.device().clock_mhz();
    result_.shape.clock_mhz = result_.shape.clock_mhz == 0 ? clock : std::min(result_.shape.clock_mhz, clock);
  }

  RaceResult finish(Stage stage) {
    double logs = 0;
    for (size_t i = 0; i < cases_.size(); ++i) {
      Timing timing = summarize(samples_[i]);
      timing.error = errors_[i];
      result_.shape.error = std::max(result_.shape.error, timing.error);
      checked_.add({cases_[i], checked_.cases.at(i).residuals, timing});
      logs += std::log(timing.median.count());
    }
    for (size_t i = 0; i < champion_samples_.size(); ++i)
      result_.champion_cases.push_back({cases_[i], {}, summarize(champion_samples_[i])});
    result_.cases = checked_.cases;
    result_.shape.shape = cases_.front().shape;
    result_.shape.time = Micros(std::exp(logs / static_cast<double>(cases_.size())));
    result_.shape.binary = challenger_.binary();
    if (stage != Stage::final) result_.shape.steps = harness_.profile(challenger_, cases_.front());
    return result_;
  }

  Harness& harness_;
  LoadedProgram& challenger_;
  LoadedProgram* champion_;
  const std::vector<Case>& cases_;
  std::vector<std::vector<Micros>> samples_;  // the challenger's, for each case
  std::vector<std::vector<Micros>> champion_samples_;
  std::vector<std::optional<double>> errors_;
  Ratios ratios_;
  Verdict checked_;
  RaceResult result_;
};

}  // namespace

RaceResult race(Harness& harness, LoadedProgram& challenger, LoadedProgram* champion, const std::vector<Case>& cases,
                Stage stage) {
  RaceResult result;
  for (int tries = 0; tries < 2; ++tries) {
    if (result.disturbed) pause_for(kPauseForNeighbour);
    const bool before = harness.device().is_contended();
    result = Race(harness, challenger, champion, cases).run(stage);
    result.disturbed = before || harness.device().is_contended();
    if (!result.disturbed) break;
  }
  return result;
}

}  // namespace hone
