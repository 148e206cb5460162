#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "search/attempt_recorder.h"

namespace hone {

struct SeedPlan {
  std::vector<ShippedKernel> kernels;
  int threads = 1;
  std::optional<Shape> only;    // seed no other shape
  bool sparing = false;         // verdicts are scarce: try one earlier champion for a shape, and only if it has none
  bool retry_timeouts = false;  // at a shape without a champion, however often the kernel has timed out before
};

// Gives a bench the champions that a search starts from, so that nothing new takes a shape unopposed. Threads may share
// it.
class Seeder {
 public:
  Seeder(const RunContext& context, AttemptRecorder& recorder, SeedPlan plan)
      : context_(context), recorder_(recorder), plan_(std::move(plan)) {}

  // Puts the champions of an earlier release through the full gate. Then judges, unless this bench has done so, the
  // champions of the problem's other benches and the plan's kernels.
  void seed();

  // Seeds again if a champion that seeding left has been dethroned. Cheap otherwise.
  void replace_dethroned();

 private:
  void seed_once();
  void recheck_old_champions();
  void recheck(const Champion& champion);
  [[nodiscard]] std::vector<std::vector<Proposal>> rounds_of_earlier_champions() const;
  void judge_together(const std::vector<Proposal>& proposals);
  void judge_if_due(Proposal proposal);
  [[nodiscard]] bool has_timed_out_for_good(const Proposal& proposal, const std::vector<AttemptId>& earlier) const;
  [[nodiscard]] std::set<Shape> lost_to_dethroned(const std::vector<AttemptId>& attempts) const;
  [[nodiscard]] bool is_wanted(const Shape& shape) const;
  [[nodiscard]] bool is_dethroned(AttemptId attempt) const;

  const RunContext& context_;
  AttemptRecorder& recorder_;
  SeedPlan plan_;

  std::mutex mutex_;
  std::set<AttemptId> seeded_;  // the champions that seeding has seen
};

}  // namespace hone
