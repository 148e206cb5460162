#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "commands/project.h"

namespace hone {

struct Finding {
  // `missing` is a part that these settings can do without, and `error` one that they cannot.
  enum class Status { ok, missing, warning, error };

  std::string check;
  Status status = Status::ok;
  std::string detail;  // what was found, or else the cause and what to do
};

struct Diagnosis {
  std::vector<Finding> findings;

  [[nodiscard]] bool healthy() const;
};

// Tries each part that hone needs, on this machine and on the hosts in `workers`. It calls no model.
Diagnosis doctor(Project& project);

// The name of a file system that machines share, by its `f_type` in statfs. Nothing for any other.
std::optional<std::string> network_file_system(uint32_t type);

}  // namespace hone
