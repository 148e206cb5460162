#include "core/submission.h"

#include <algorithm>

namespace hone {
namespace {

const std::vector<std::string> kStateNames{"sending",      "accepted",     "passed", "failed", "rejected",
                                           "inconclusive", "rate_limited", "unsent", "barred"};

}  // namespace

const std::string& to_string(SubmissionState state) { return kStateNames.at(static_cast<size_t>(state)); }

std::optional<SubmissionState> parse_submission_state(std::string_view name) {
  const auto found = std::ranges::find(kStateNames, name);
  if (found == kStateNames.end()) return std::nullopt;
  return static_cast<SubmissionState>(found - kStateNames.begin());
}

}  // namespace hone
