#pragma once

#include <condition_variable>
#include <list>

#include "board/submitter.h"

namespace hone {

// Has kernels timed on the board, as many in one submission as there are shapes. Threads may share it.
class BoardQueue {
 public:
  struct Entry {
    Shape shape;
    Candidate candidate;
    std::optional<ShapeResult> result;
    std::vector<CaseResult> cases;
    std::optional<Verdict> failure;
    bool alone = false;  // it was in a file that failed as a whole
    int tries = 0;

    [[nodiscard]] bool settled() const { return result || failure; }
  };

  BoardQueue(Ledger& ledger, const Problem& problem, const Settings& settings, const fs::path& runs);

  // While one of these lives, its thread may be about to queue something, and a submission waits for it.
  [[nodiscard]] std::shared_ptr<void> announce();

  // Returns once all are settled. Throws Error if the board will take nothing.
  std::vector<Entry> measure(std::vector<Entry> entries, std::shared_ptr<void> announcement = {});

 private:
  void submit_once();
  [[nodiscard]] Seconds wait_for_quota() const;
  std::vector<Entry*> choose();
  void settle(Entry& entry, const BoardReport& report, bool alone) const;

  const Problem& problem_;
  Settings settings_;
  Destination destination_;
  Submitter submitter_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<Entry>> waiting_;
  int announced_ = 0;
  bool submitting_ = false;
};

}  // namespace hone
