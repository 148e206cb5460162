#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

namespace hone::slurm {

// Slurm's three commands. Each throws Error, with Slurm's words, if it fails. An empty cluster is the local one.

struct JobId {
  std::string cluster;
  std::string number;

  auto operator<=>(const JobId&) const = default;
};

struct Listing {
  std::string state;
  int exit_status = 0;
  std::string reason;
};

JobId submit_job(const std::vector<std::string>& arguments);

// The jobs of this name that Slurm still remembers, in hidden partitions too.
std::map<JobId, Listing> list_jobs(const std::string& cluster, const std::string& name);

// The jobs of this name, or the one among them with this number.
void cancel_jobs(const std::string& cluster, const std::string& name, const std::string& number = "");

}  // namespace hone::slurm
