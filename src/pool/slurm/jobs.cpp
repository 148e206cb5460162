#include "pool/slurm/jobs.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "pool/slurm/agent.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone::slurm {
namespace {

// The controller serves the whole cluster, so the interval between looks at the queue grows while nothing happens.
constexpr Seconds kShortestInterval{0.5};
constexpr Seconds kLongestInterval{30};

constexpr size_t kMostFailures = 3;
constexpr Seconds kRestAfterFailures{600};

// The next job would end in the same way.
bool has_failed(const Listing& job) {
  static const std::set<std::string> kFailures{"BOOT_FAIL", "DEADLINE", "FAILED", "OUT_OF_MEMORY"};
  return kFailures.contains(job.state);
}

bool has_ended(const Listing& job) {
  static const std::set<std::string> kEnds{"CANCELLED", "COMPLETED", "NODE_FAIL", "PREEMPTED", "TIMEOUT"};
  return has_failed(job) || kEnds.contains(job.state);
}

std::string explain_failure(const Listing& job) {
  if (job.exit_status == kNoProgram) return "did not find hone on its node; set slurm.program";
  if (job.exit_status == kCannotRun) return "could not run hone on its node; set slurm.program";
  if (job.exit_status == kCannotConnect) return "could not connect to this machine; set slurm.address and slurm.port";
  return fmt::format("ended as {} ({}); `--output=FILE` in slurm.options keeps what it prints", job.state, job.reason);
}

}  // namespace

Jobs::Jobs(SlurmSettings settings, std::string name, const std::string& script)
    : settings_(std::move(settings)), name_(std::move(name)), interval_(kShortestInterval) {
  if (!find_program("sbatch")) throw UsageError("`evaluator: slurm` needs sbatch, which is not on PATH");
  write_file(folder_.path() / "job", script);
  try {
    submit();
  } catch (const Error& error) {
    throw UsageError("{}; check `slurm` in the settings", error.what());
  }
  keeper_ = std::jthread([this](const std::stop_token& stop) { keep(stop); });
}

Jobs::~Jobs() {
  keeper_.request_stop();
  keeper_.join();
  for (const std::string& cluster : clusters_) {
    try {
      cancel_jobs(cluster, name_);
    } catch (const Error& error) {
      spdlog::warn("{}; the jobs end by themselves once they find this run gone", error.what());
    }
  }
}

void Jobs::expect_change() {
  const std::lock_guard lock(mutex_);
  interval_ = kShortestInterval;
}

void Jobs::replace(const std::string& number) {
  const std::lock_guard lock(mutex_);
  unwanted_.insert(number);
  interval_ = kShortestInterval;
}

void Jobs::count_failure(const std::string& number, const std::string& what) {
  const std::lock_guard lock(mutex_);
  if (!failed_.insert(number).second) return;
  last_failure_ = Clock::now();
  news_ = fmt::format("job {} {}", number, what);
}

Jobs::Standing Jobs::standing() const {
  const std::lock_guard lock(mutex_);
  return {failed_.size() >= kMostFailures, news_};
}

void Jobs::forgive() {
  const std::lock_guard lock(mutex_);
  failed_.clear();
}

bool Jobs::may_submit() const {
  const std::lock_guard lock(mutex_);
  return failed_.size() < kMostFailures || Clock::now() > last_failure_ + kRestAfterFailures;
}

void Jobs::keep(const std::stop_token& stop) {
  std::string complaint;
  for (Clock::time_point last; !stop.stop_requested(); std::this_thread::sleep_for(Seconds(0.05))) {
    {
      const std::lock_guard lock(mutex_);
      if (Clock::now() < last + interval_) continue;
      interval_ = std::min(1.5 * interval_, kLongestInterval);
    }
    try {
      survey();
      cancel_unwanted();
      while (std::ssize(live_) < settings_.jobs && may_submit() && !stop.stop_requested()) submit();
    } catch (const Error& error) {
      if (std::exchange(complaint, error.what()) != error.what()) spdlog::warn("{}; trying again", complaint);
      const std::lock_guard lock(mutex_);
      news_ = complaint;
    }
    last = Clock::now();
  }
}

void Jobs::survey() {
  std::map<JobId, Listing> listed;
  for (const std::string& cluster : clusters_) listed.merge(list_jobs(cluster, name_));

  bool any_vanished = false;
  for (const JobId& id : std::exchange(live_, {})) {
    const auto job = listed.find(id);
    if (job == listed.end()) {
      // Slurm has forgotten it, or hides it. Jobs that reach their time limit together count as one.
      if (!std::exchange(any_vanished, true)) {
        count_failure(id.number, "is missing from squeue's list; check `squeue --all` and slurm.options");
      }
      const std::lock_guard lock(mutex_);
      unwanted_.insert(id.number);
    } else if (has_failed(job->second)) {
      count_failure(id.number, explain_failure(job->second));
    } else if (has_ended(job->second)) {
      spdlog::info("Slurm job {} has ended ({}), and is replaced", id.number, lowercase(job->second.state));
    }
  }
  // From the listing, which also has any job whose sbatch timed out after Slurm had taken it.
  const std::lock_guard lock(mutex_);
  for (const auto& [id, job] : listed) {
    if (has_ended(job)) continue;
    live_.insert(id);
    if (job.state != "RUNNING" && failed_.empty()) {
      news_ = fmt::format("job {} is {} ({})", id.number, lowercase(job.state), job.reason);
    }
  }
}

void Jobs::cancel_unwanted() {
  std::unique_lock lock(mutex_);
  const std::set<std::string> numbers = std::exchange(unwanted_, {});
  lock.unlock();
  for (const std::string& number : numbers) {
    for (const std::string& cluster : clusters_) {
      try {
        cancel_jobs(cluster, name_, number);
      } catch (const Error& error) {
        spdlog::debug("{}", error.what());
        const std::lock_guard again(mutex_);
        if (live_.contains({cluster, number})) unwanted_.insert(number);  // otherwise it has ended by itself
      }
    }
  }
}

// The defaults need no shared folder. The user's options come last, and so override them.
void Jobs::submit() {
  std::vector<std::string> arguments{
      "--no-requeue", "--nodes=1",          "--ntasks=1",
      "--chdir=/tmp", "--output=/dev/null", fmt::format("--time={}", std::ceil(settings_.time_limit.count() / 60))};
  if (!settings_.partition.empty()) arguments.push_back("--partition=" + settings_.partition);
  if (settings_.gpus > 0) {
    const std::string type = settings_.gpu_type.empty() ? "" : settings_.gpu_type + ":";
    arguments.push_back(fmt::format("--gres=gpu:{}{}", type, settings_.gpus));
    arguments.push_back(fmt::format("--cpus-per-task={}", settings_.gpus));
  }
  arguments.insert(arguments.end(), settings_.options.begin(), settings_.options.end());
  arguments.insert(arguments.end(), {"--job-name=" + name_, folder_.path() / "job"});
  const JobId id = submit_job(arguments);
  live_.insert(id);
  clusters_.insert(id.cluster);
}

}  // namespace hone::slurm
