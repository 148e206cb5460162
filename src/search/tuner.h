#pragma once

#include <optional>
#include <random>
#include <set>

#include "ledger/ledger.h"

namespace hone {

// Searches the knobs of the fastest kernels: first every change of one knob, then changes of more and more at once.
// It proposes nothing twice, and nothing that the ledger has a verdict on.
class Tuner {
 public:
  Tuner(const Ledger& ledger, Bench bench, int64_t seed);

  // For a shape drawn by its weight in the score. Nothing once no shape has anything left to try.
  std::optional<Proposal> propose();

  std::optional<Proposal> propose(const Shape& shape);
  // Near the fastest values so far for one kernel.
  std::optional<Proposal> propose(Champion base);

 private:
  std::optional<Proposal> vary(const Champion& base, size_t changes);

  const Ledger& ledger_;
  Bench bench_;
  std::mt19937_64 random_;
  std::set<std::pair<Shape, std::string>> seen_;  // fingerprints
};

}  // namespace hone
