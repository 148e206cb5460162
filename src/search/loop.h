#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "search/referee.h"
#include "search/researcher.h"
#include "search/tuner.h"

namespace hone {

// The climb. Without a researcher the tuner alone proposes. With one, the tuner makes `sweep` attempts on every shape
// that a model's kernel has won. Several lanes work at once, so that one attempt compiles while another is timed.
class Loop {
 public:
  Loop(Referee& referee, Researcher* researcher, Budget budget, int sweep);

  // Returns why it ended. Throws Interrupted after a stop request, and Error if it cannot go on.
  std::string run(int lanes);

  [[nodiscard]] Spend spend() const;

 private:
  struct Entered {
    AttemptId id;
    std::optional<Verdict> rejection;
  };

  void work();
  std::optional<Entered> next();
  std::optional<Proposal> tuner_proposal();
  Entered ask_model(std::unique_lock<std::mutex>& lock);
  void learn(const Attempt& attempt);

  Referee& referee_;
  Researcher* researcher_;
  Tuner tuner_;
  Budget budget_;
  int sweep_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Spend spend_;
  Usage dearest_call_{.input = 1};
  std::deque<Shape> sweeps_;
  int in_flight_ = 0;
  int inconclusive_in_a_row_ = 0;
  bool model_busy_ = false;
  std::string ending_;
};

}  // namespace hone
