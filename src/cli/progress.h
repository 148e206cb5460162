#pragma once

#include <thread>

#include "search/loop.h"

namespace hone::cli {

// The line of attempts, score, gain, spend and time left. On a terminal it is live; elsewhere it is printed whenever
// the score changes, every half minute, and more often while a model has the word.
class Progress {
 public:
  Progress(const Referee& referee, const Loop& loop, Budget budget, std::optional<Micros> first_score);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

 private:
  void tick(const std::stop_token& stop);
  [[nodiscard]] std::string line(std::optional<Micros> current) const;

  const Referee& referee_;
  const Loop& loop_;
  Budget budget_;
  std::optional<Micros> first_score_;
  std::jthread thread_;
};

}  // namespace hone::cli
