#pragma once

#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "core/settings.h"
#include "pool/slurm/queue.h"
#include "support/files.h"
#include "support/stop.h"

namespace hone::slurm {

// Keeps `settings.jobs` copies of a script in Slurm's queue, and cancels them when it is destroyed. While jobs keep
// failing, it submits only now and then.
class Jobs {
 public:
  // Throws UsageError if Slurm refuses the first. `name` must be this object's alone.
  Jobs(SlurmSettings settings, std::string name, const std::string& script);
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  ~Jobs();

  // Looks at the queue soon, not at the next regular time.
  void expect_change();

  // Cancels a job that no longer answers, so that another takes its place.
  void replace(const std::string& number);

  // Counts a job that was of no use, though Slurm may say that it ended well.
  void count_failure(const std::string& number, const std::string& what);

  struct Standing {
    bool failing = false;  // several jobs have failed since forgive()
    std::string news;      // what was last heard: why a job is waiting, or how one failed
  };
  [[nodiscard]] Standing standing() const;
  void forgive();

 private:
  void keep(const std::stop_token& stop);
  void survey();
  void submit();
  void cancel_unwanted();
  [[nodiscard]] bool may_submit() const;

  SlurmSettings settings_;
  std::string name_;
  TempDir folder_;  // holds the script, where only its owner can read it

  // The keeper's alone once it runs.
  std::set<JobId> live_;
  std::set<std::string> clusters_;  // that have taken a job

  mutable std::mutex mutex_;
  std::set<std::string> failed_, unwanted_;  // job numbers
  Clock::time_point last_failure_;
  std::string news_;
  Seconds interval_;
  std::jthread keeper_;
};

}  // namespace hone::slurm
