#include "evaluate/slurm/jobs.h"

#include <spdlog/spdlog.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "evaluate/slurm/agent.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/process.h"
#include "support/text.h"

namespace hone::slurm {
namespace {

// The controller serves the whole cluster, so the interval between looks at the queue grows while nothing happens.
constexpr Seconds kShortestInterval{0.5};
constexpr Seconds kLongestInterval{30};

// sbatch copies its environment to the job and to Slurm's records, so it gets no keys.
std::string slurm(const std::vector<std::string>& command) {
  std::vector<std::string> line{"env", "-i"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    for (const char* prefix : {"PATH=", "LD_LIBRARY_PATH=", "CUDA_HOME=", "SLURM_CONF", "SBATCH_"}) {
      if (variable.starts_with(prefix)) line.emplace_back(variable);
    }
  }
  line.insert(line.end(), command.begin(), command.end());
  const Finished finished = run_program(line);
  if (finished.status != 0) throw Error("{} failed: {}", command.front(), trim(finished.output));
  return finished.output;
}

struct Listing {
  std::string state;
  int exit_status = 0;
  std::string reason;
};

std::map<std::string, Listing> list_jobs(const std::string& name) {
  std::map<std::string, Listing> jobs;
  for (const std::string& line : split_lines(slurm({"squeue", "--noheader", "--states=all", "--name=" + name,
                                                    "--Format=JobID:20|,State:20|,exit_code:20|,Reason:200"}))) {
    const std::vector<std::string> fields = split(line, '|');
    if (fields.size() < 4) continue;
    const auto wait_status = static_cast<int>(parse_integer(trim(fields[2])).value_or(0));
    jobs[std::string(trim(fields[0]))] = {std::string(trim(fields[1])), WEXITSTATUS(wait_status),
                                          std::string(trim(fields[3]))};
  }
  return jobs;
}

bool has_ended(const Listing& job) {
  static const std::set<std::string> kEnds{"BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
                                           "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
  return kEnds.contains(job.state);
}

std::string explain_failure(const Listing& job) {
  if (job.exit_status == kNoProgram) return "did not find hone on its node; set slurm.program";
  if (job.exit_status == kCannotConnect) return "could not connect to this machine; set slurm.address and slurm.port";
  return fmt::format("failed ({}); `--output=FILE` in slurm.options keeps what it prints", job.reason);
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
  cancel();
}

void Jobs::expect_change() {
  const std::lock_guard lock(mutex_);
  interval_ = kShortestInterval;
}

Jobs::Standing Jobs::standing() const {
  const std::lock_guard lock(mutex_);
  return standing_;
}

void Jobs::forgive() {
  const std::lock_guard lock(mutex_);
  standing_.failures = 0;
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
      while (std::ssize(live_) < settings_.jobs && !stop.stop_requested()) submit();
    } catch (const Error& error) {
      if (std::exchange(complaint, error.what()) != error.what()) spdlog::warn("{}; trying again", complaint);
      const std::lock_guard lock(mutex_);
      standing_.news = complaint;
    }
    last = Clock::now();
  }
}

void Jobs::survey() {
  const std::map<std::string, Listing> listed = list_jobs(name_);
  const std::lock_guard lock(mutex_);
  for (const std::string& id : std::exchange(live_, {})) {
    const auto job = listed.find(id);
    if (job == listed.end()) continue;  // it ended so long ago that Slurm has forgotten it
    if (job->second.state == "FAILED") {
      ++standing_.failures;
      standing_.news = fmt::format("job {} {}", id, explain_failure(job->second));
    } else if (has_ended(job->second)) {
      spdlog::info("Slurm job {} has ended ({}), and is replaced", id, lowercase(job->second.state));
    }
  }
  // From the listing, which also has any job whose sbatch timed out after Slurm had taken it.
  for (const auto& [id, job] : listed) {
    if (!has_ended(job)) live_.insert(id);
    if (job.state == "PENDING" && standing_.failures == 0)
      standing_.news = fmt::format("job {} is pending ({})", id, job.reason);
  }
}

// The defaults need no shared folder. The user's options come last, and so override them.
void Jobs::submit() {
  std::vector<std::string> command{"sbatch",
                                   "--parsable",
                                   "--no-requeue",
                                   "--nodes=1",
                                   "--ntasks=1",
                                   "--chdir=/tmp",
                                   "--output=/dev/null",
                                   fmt::format("--time={}", std::ceil(settings_.time_limit.count() / 60))};
  if (!settings_.partition.empty()) command.push_back("--partition=" + settings_.partition);
  if (settings_.gpus > 0) {
    const std::string type = settings_.gpu_type.empty() ? "" : settings_.gpu_type + ":";
    command.push_back(fmt::format("--gres=gpu:{}{}", type, settings_.gpus));
    command.push_back(fmt::format("--cpus-per-task={}", settings_.gpus));
  }
  command.insert(command.end(), settings_.options.begin(), settings_.options.end());
  command.insert(command.end(), {"--job-name=" + name_, folder_.path() / "job"});
  const std::vector<std::string> lines = split_lines(slurm(command));  // warnings, then ID or ID;CLUSTER
  if (lines.empty()) throw Error("sbatch printed no job id");
  live_.insert(lines.back().substr(0, lines.back().find(';')));
}

void Jobs::cancel() const {
  try {
    slurm({"scancel", "--name=" + name_});
  } catch (const Error& error) {
    spdlog::warn("{}; the jobs end by themselves once they find this run gone", error.what());
  }
}

}  // namespace hone::slurm
