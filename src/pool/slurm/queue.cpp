#include "pool/slurm/queue.h"

#include <sys/wait.h>

#include "support/error.h"
#include "support/process.h"
#include "support/text.h"

namespace hone::slurm {
namespace {

// sbatch copies its environment to the job and to Slurm's records, so it gets no keys.
std::vector<std::string> run_slurm(std::vector<std::string> command, const std::string& cluster = "") {
  std::vector<std::string> line{"env", "-i"};
  for (const auto& [name, value] : whole_environment()) {
    const bool needed = name == "PATH" || name == "LD_LIBRARY_PATH" || name == "CUDA_HOME" ||
                        name.starts_with("SLURM_CONF") || name.starts_with("SBATCH_");
    if (needed) line.push_back(fmt::format("{}={}", name, value));
  }
  if (!cluster.empty()) command.insert(command.begin() + 1, "--clusters=" + cluster);
  line.insert(line.end(), command.begin(), command.end());
  const Finished finished = run_program(line);
  if (finished.status != 0) throw Error("{} failed: {}", command.front(), trim(finished.output));
  return split_lines(finished.output);
}

// STATUS:SIGNAL from Slurm 23.02 on, and before that what wait() gave.
int parse_exit_status(std::string_view text) {
  const size_t colon = text.find(':');
  const auto value = static_cast<int>(parse_integer(text.substr(0, colon)).value_or(0));
  return colon == std::string_view::npos ? WEXITSTATUS(value) : value;
}

}  // namespace

JobId submit_job(const std::vector<std::string>& arguments) {
  std::vector<std::string> command{"sbatch", "--parsable"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const std::vector<std::string> lines = run_slurm(command);
  for (const std::string& line : lines) {  // ID or ID;CLUSTER, among any warnings
    const std::vector<std::string> fields = split(trim(line), ';');
    if (!fields.empty() && parse_integer(fields.front())) return {fields.size() > 1 ? fields[1] : "", fields.front()};
  }
  throw Error("sbatch printed no job id: {}", join(lines, " "));
}

std::map<JobId, Listing> list_jobs(const std::string& cluster, const std::string& name) {
  std::map<JobId, Listing> jobs;
  for (const std::string& line : run_slurm({"squeue", "--noheader", "--all", "--states=all", "--name=" + name,
                                            "--Format=JobID:20|,State:20|,exit_code:20|,Reason:200"},
                                           cluster)) {
    const std::vector<std::string> fields = split(line, '|');
    if (fields.size() < 4) continue;
    jobs[{cluster, std::string(trim(fields[0]))}] = {std::string(trim(fields[1])), parse_exit_status(trim(fields[2])),
                                                     std::string(trim(fields[3]))};
  }
  return jobs;
}

void cancel_jobs(const std::string& cluster, const std::string& name, const std::string& number) {
  std::vector<std::string> command{"scancel", "--name=" + name};
  if (!number.empty()) command.push_back(number);
  run_slurm(command, cluster);
}

}  // namespace hone::slurm
