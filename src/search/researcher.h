#pragma once

#include <memory>
#include <random>

#include "search/prompt.h"

namespace hone {

// Asks a model to improve the champion of one shape. It stays with a shape while its last attempt there needs repair.
class Researcher {
 public:
  Researcher(const Ledger& ledger, Bench bench, PromptWriter writer, std::vector<std::unique_ptr<LanguageModel>> models,
             int64_t seed);

  // One call at a time. The proposal has a rejection if the reply yields no file.
  Proposal propose();

  // Why asking again is pointless, once it is.
  [[nodiscard]] const std::string& fatal_error() const { return fatal_error_; }

 private:
  Briefing next_turn();

  const Ledger& ledger_;
  Bench bench_;
  PromptWriter writer_;
  std::vector<std::unique_ptr<LanguageModel>> models_;
  std::mt19937_64 random_;
  size_t calls_ = 0;
  int repairs_ = 0;
  int failures_in_a_row_ = 0;
  std::string fatal_error_;
};

}  // namespace hone
