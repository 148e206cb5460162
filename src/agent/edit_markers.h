#pragma once

#include <string>
#include <vector>

#include "agent/edits.h"

namespace hone {

constexpr const char* kTakenEdit = "\x02";  // stands in for each line of an edit that has been taken out of a reply

// Takes the SEARCH/REPLACE blocks out of a reply. Throws a Fault: truncated, or bad_edit if the markers leave any doubt
// about what is meant.
std::vector<Edit> take_edits(std::vector<std::string>& lines);

bool opens_edit(const std::string& line);

}  // namespace hone
