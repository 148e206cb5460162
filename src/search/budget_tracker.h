#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "core/settings.h"
#include "ledger/ledger.h"

namespace hone {

// What is known of a call before it is sent.
struct Demand {
  size_t prompt_bytes = 0;
  int64_t least_input = 0;         // in tokens, where the server has counted most of the prompt before
  std::optional<double> most_usd;  // what its episode has left
};

// What is set aside for one call.
struct Reservation {
  int64_t max_tokens = 0;   // the limit to send
  Usage usage;              // the most that the call can cost
  size_t prompt_bytes = 0;  // zero if its count of tokens says nothing of other prompts
};

struct Account {
  int64_t attempts = 0;
  Usage settled;
  Usage reserved;  // for the calls in flight
};

// Keeps a run within its attempts, dollars and tokens. A call is charged the most that it can cost before it is sent,
// and gets the difference back with its answer, so no number of calls in flight and no kill can overdraw the budget.
// What a call can cost is learnt from the bills, since servers add fees and let reasoning run past a reply's limit.
// Threads may share it.
class BudgetTracker {
 public:
  BudgetTracker(const Budget& budget, const Spend& spent) : budget_(budget), account_{spent.attempts, spent.usage} {}

  // Learns from an answer that the run had before it was resumed.
  void recall(const ModelSettings& model, const Answer& answer);

  [[nodiscard]] bool allows_attempt() const;
  bool take_attempt();    // false if none is left
  void return_attempt();  // one that came to nothing and cost nothing

  // Whether the episode's own money pays for a reply of a useful length.
  [[nodiscard]] bool episode_affords(const ModelSettings& model, const Demand& demand);

  // Waits while the calls in flight hold what this one needs. Nothing if it cannot fit even without them, after which
  // allows_call() is false, or once `give_up` is true. A stop request throws Interrupted.
  std::optional<Reservation> reserve(const ModelSettings& model, const Demand& demand,
                                     const std::function<bool()>& give_up);
  void settle(const ModelSettings& model, const Reservation& reservation, const Answer& answer);
  [[nodiscard]] bool allows_call() const;

  [[nodiscard]] Account account() const;
  [[nodiscard]] std::optional<std::string> exhaustion() const;  // which limit has been reached, in words

 private:
  // What one model's bills have shown.
  struct Billing {
    std::optional<Price> price;
    std::optional<double> tokens_per_byte;  // the most in a prompt
    int64_t longest_reply = 0;
    int64_t overrun = 0;  // the most by which a reply has exceeded its limit
    int open_calls = 0;
    bool has_answered = false;

    void learn(const Reservation& reservation, const Answer& answer);
    [[nodiscard]] Reservation worst_case(const Demand& demand, int64_t max_tokens) const;
    [[nodiscard]] int64_t longest_affordable(const ModelSettings& model, const Demand& demand) const;
  };

  Billing& billing_of(const ModelSettings& model);
  [[nodiscard]] bool has_attempts() const;
  [[nodiscard]] bool fits(const Usage& usage) const;
  std::optional<Reservation> quote(const ModelSettings& model, const Demand& demand);
  [[nodiscard]] std::string describe_shortfall(const Usage& need) const;

  const Budget budget_;

  mutable std::mutex mutex_;
  std::condition_variable settled_;
  Account account_;
  int open_calls_ = 0;
  std::map<std::pair<std::string, std::string>, Billing> billings_;  // by address and model
  std::optional<std::string> shortfall_;
};

// At the rate so far, until the first part of the budget ends. Nothing while that cannot be told.
std::optional<Seconds> time_left(const Budget& budget, const Spend& spend);

}  // namespace hone
