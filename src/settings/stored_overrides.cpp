#include "settings/stored_overrides.h"

#include <algorithm>
#include <string_view>

#include "support/error.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr std::string_view kWithheld = "[not stored]";

std::string key_of(const std::string& assignment) { return assignment.substr(0, assignment.find('=')); }

// Any header may be a gateway's key, whatever its name, unless it only names a variable.
bool may_hold_secret(const std::string& assignment) {
  const bool header = contains(assignment, "headers") && !key_of(assignment).ends_with(".env") &&
                      (assignment.starts_with("models") || assignment.starts_with("adviser"));
  return header || !secrets_in(assignment).empty() || without_secrets(assignment) != assignment;
}

}  // namespace

std::vector<std::string> overrides_to_store(std::vector<std::string> overrides) {
  for (std::string& assignment : overrides) {
    if (may_hold_secret(assignment)) assignment = key_of(assignment).append("=").append(kWithheld);
  }
  return overrides;
}

void require_given_again(const std::vector<std::string>& stored, const std::vector<std::string>& given) {
  for (const std::string& assignment : stored) {
    const std::string key = key_of(assignment);
    if (!assignment.ends_with(kWithheld) || std::ranges::count(given, key, key_of) > 0) continue;
    throw UsageError("this run's setting `{}` was not stored, since it may hold a key; give it again with {}", key,
                     key == "model" || key == "agent" ? "--" + key : "--set " + key + "=...");
  }
}

}  // namespace hone
