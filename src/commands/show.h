#pragma once

#include <string>

#include "commands/project.h"
#include "ledger/attempt_record.h"

namespace hone {

// All that is known of one attempt. Throws UsageError if there is no such attempt.
AttemptRecord show(Project& project, AttemptId id);

struct DiffRequest {
  std::optional<AttemptId> before;  // nothing: the parent
  AttemptId after{};
};

struct KnobChange {
  std::string name;
  std::optional<int64_t> before, after;  // nothing on the side that lacks it
};

struct DiffResult {
  AttemptId before{}, after{};
  std::vector<KnobChange> knobs;
  std::string main_hunks;                           // in the unified format
  std::map<std::string, std::string> header_hunks;  // of those that differ
};

// Throws UsageError if an attempt has no source.
DiffResult diff(Project& project, const DiffRequest& request);

}  // namespace hone
