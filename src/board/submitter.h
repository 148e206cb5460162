#pragma once

#include "board/popcorn.h"
#include "export/export.h"
#include "ledger/ledger.h"

namespace hone {

// A file for a board, and what the ledger should say of it.
struct SubmissionFile {
  Submission submission;
  std::string text;
};

// Throws UsageError if the problem has no board, or the board would refuse the file unread.
SubmissionFile make_submission_file(const Problem& problem, const std::string& accuracy,
                                    const std::vector<Route>& routes, const Destination& destination,
                                    const std::string& mode, const std::vector<Shape>& pinned = {});

// Takes files to the board and its verdicts to the ledger. Every step is recorded before it is taken, so whatever
// breaks off is followed up by its id and never sent twice.
class Submitter {
 public:
  // Throws UsageError if popcorn is not installed.
  Submitter(Ledger& ledger, const Problem& problem, LeaderboardSettings settings, fs::path runs);

  // Whoever decides on a submission and sends it holds this, so parallel runs keep one spacing between them.
  [[nodiscard]] FileLock lock() const;

  // How long the board's last 429 still asks to wait.
  [[nodiscard]] Seconds named_wait(const Submission& next) const;

  // The problem's submissions that have reached this board, or may have, oldest first.
  [[nodiscard]] std::vector<Submission> sent_to(const std::string& board) const;

  // Follows up what is open. If that holds this very file, its verdict is the result and nothing is sent.
  Submission send(const SubmissionFile& outgoing);

 private:
  void follow(Submission& submission);
  void record(Submission& submission, BoardReport report);

  Ledger& ledger_;
  const Problem& problem_;
  LeaderboardSettings settings_;
  fs::path runs_;
  Popcorn popcorn_;
};

}  // namespace hone
