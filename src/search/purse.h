#pragma once

#include "ledger/ledger.h"
#include "model/settings.h"

namespace hone {

// Keeps a run within its budget. A call is charged the most that it can cost before it is sent, and gets the
// difference back with its answer, so no number of calls in flight and no kill can overdraw it.
class Purse {
 public:
  Purse(const Budget& budget, const Spend& spent) : budget_(budget), spend_(spent) {}

  [[nodiscard]] const Spend& spend() const { return spend_; }  // without its time
  [[nodiscard]] bool allows_attempt() const;
  void count_attempt() { ++spend_.attempts; }

  // What to reserve for a call, whose `output` is its token limit. Nothing if it does not fit. With no other call in
  // flight, the limit shrinks to what is left, though not below the longest reply so far.
  [[nodiscard]] std::optional<Usage> quote(const Prompt& prompt, const ModelSettings& model) const;
  [[nodiscard]] bool has_open_calls() const { return open_calls_ > 0; }
  void reserve(const Usage& quoted);
  void settle(const Call& call, const Answer& answer);

  // Why a call has no quote.
  [[nodiscard]] std::string shortfall(const Prompt& prompt, const ModelSettings& model) const;

 private:
  [[nodiscard]] Usage worst_case(const Prompt& prompt, const ModelSettings& model, int64_t output) const;
  [[nodiscard]] bool fits(const Usage& usage) const;

  Budget budget_;
  Spend spend_;
  int open_calls_ = 0;
  int64_t longest_reply_ = 1024;
  std::map<std::string, double> tokens_per_byte_;  // the most seen in a prompt, by model
};

// At the rate so far, until the first part of the budget ends. Nothing while that cannot be told.
std::optional<Seconds> time_left(const Budget& budget, const Spend& spend);

}  // namespace hone
