#pragma once

// A run stores the settings of its command line, as "key=value", so that `run --resume` can use them again.

#include <string>
#include <vector>

namespace hone {

// The same list, in which a setting that may hold a secret keeps only its key.
std::vector<std::string> overrides_to_store(std::vector<std::string> overrides);

// Throws UsageError if a stored setting has lost its value and the resuming command line does not give it again.
void require_given_again(const std::vector<std::string>& stored, const std::vector<std::string>& given);

}  // namespace hone
