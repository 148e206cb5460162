#pragma once

#include "ledger/ledger.h"

namespace hone {

// Where the search stands. All of it comes from the ledger, so a resumed run and `hone ask` see what the loop saw.
class Climb {
 public:
  Climb(const Ledger& ledger, Bench bench) : ledger_(ledger), bench_(std::move(bench)) {}

  void refresh();

  [[nodiscard]] const Bench& bench() const { return bench_; }
  [[nodiscard]] const std::vector<Exchange>& exchanges() const { return exchanges_; }  // the latest, oldest first
  [[nodiscard]] std::vector<Exchange> exchanges_at(const Shape& shape) const;

  // The best member of each family that has been timed at a shape: the champion's first, then by time.
  [[nodiscard]] std::vector<Measurement> families(const Shape& shape) const;
  [[nodiscard]] std::optional<Measurement> champion(const Shape& shape) const;
  [[nodiscard]] std::optional<Measurement> start(const Shape& shape) const;  // the champion before any model's win

 private:
  struct Standing {
    std::optional<Measurement> champion, start;
    std::map<AttemptId, Measurement> families;
  };

  void take(const Measurement& result);

  const Ledger& ledger_;
  Bench bench_;
  int64_t seen_ = 0;
  std::map<Shape, Standing> standings_;
  std::vector<Exchange> exchanges_;
};

// The logarithm of the speed-up that a call brought at its shape. Zero unless it was promoted there.
double gain_of(const Exchange& exchange);

}  // namespace hone
