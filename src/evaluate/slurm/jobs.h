#pragma once

#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "model/settings.h"
#include "support/files.h"

namespace hone::slurm {

// Keeps `settings.jobs` copies of a script in Slurm's queue, and cancels them when it is destroyed.
class Jobs {
 public:
  // Throws UsageError if Slurm refuses the first. `name` must be this object's alone.
  Jobs(SlurmSettings settings, std::string name, const std::string& script);
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  ~Jobs();

  // Looks at the queue soon, not at the next regular time.
  void expect_change();

  struct Standing {
    int failures = 0;  // jobs that have failed by themselves since forgive()
    std::string news;  // what was last heard: why a job is waiting, or how one failed
  };
  [[nodiscard]] Standing standing() const;
  void forgive();

 private:
  void keep(const std::stop_token& stop);
  void survey();
  void submit();
  void cancel() const;

  SlurmSettings settings_;
  std::string name_;
  TempDir folder_;              // holds the script, where only its owner can read it
  std::set<std::string> live_;  // job ids; the keeper's alone once it runs

  mutable std::mutex mutex_;
  Standing standing_;
  Seconds interval_;
  std::jthread keeper_;
};

}  // namespace hone::slurm
