#pragma once

#include "ledger/ledger.h"

namespace hone {

// Where the search stands. All of it comes from the ledger, so a resumed run and `hone ask` see what the loop saw.
class SearchState {
 public:
  SearchState(const Ledger& ledger, Bench bench);

  // A dethroned champion is forgotten, with the call that made it.
  void refresh();

  [[nodiscard]] const Bench& bench() const { return bench_; }
  [[nodiscard]] const std::vector<Exchange>& exchanges() const { return exchanges_; }  // the latest, oldest first
  [[nodiscard]] std::vector<Exchange> exchanges_at(const Shape& shape) const;

  // The calls that won on the problem's other benches of this kind, newest first.
  [[nodiscard]] const std::vector<Exchange>& earlier_wins() const { return earlier_wins_; }

  // The best member of each lineage that has been timed at a shape: the champion's first, then by time.
  [[nodiscard]] std::vector<Measurement> lineages(const Shape& shape) const;
  [[nodiscard]] std::optional<Measurement> champion(const Shape& shape) const;
  [[nodiscard]] std::optional<Measurement> start(const Shape& shape) const;  // the champion before any model's win
  [[nodiscard]] std::vector<FallenChampion> fallen() const { return ledger_.fallen_champions(bench_.id); }
  [[nodiscard]] bool is_dethroned(AttemptId attempt) const { return ledger_.dethronement_of(attempt).has_value(); }

 private:
  struct Standing {
    std::optional<Measurement> champion, start;
    std::map<AttemptId, Measurement> lineages;
  };

  void take(const Measurement& result);
  [[nodiscard]] bool holds_dethroned() const;

  const Ledger& ledger_;
  Bench bench_;
  int64_t seen_ = 0;
  std::map<Shape, Standing> standings_;
  std::vector<Exchange> exchanges_, earlier_wins_;
};

// The logarithm of the speed-up that a call brought at its shape. Zero unless it was promoted there.
double gain_of(const Exchange& exchange);

}  // namespace hone
