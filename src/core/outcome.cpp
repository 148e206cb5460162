#include "core/outcome.h"

#include <algorithm>

namespace hone {

const std::vector<std::string>& outcome_names() {
  static const std::vector<std::string> names{
      "promoted", "not_faster", "wrong",     "crashed", "timeout",     "compile_error", "bad_plan",   "duplicate",
      "bad_edit", "no_code",    "truncated", "refused", "model_error", "inconclusive",  "interrupted"};
  return names;
}

const std::string& to_string(Outcome outcome) { return outcome_names().at(static_cast<size_t>(outcome)); }

std::optional<Outcome> parse_outcome(std::string_view name) {
  const auto found = std::ranges::find(outcome_names(), name);
  if (found == outcome_names().end()) return std::nullopt;
  return static_cast<Outcome>(found - outcome_names().begin());
}

}  // namespace hone
