#pragma once

#include <string>
#include <vector>

namespace hone {

struct Edit {
  std::string search;  // whole lines
  std::string replacement;
};

// Applies all of the edits in order, or throws a bad_edit Fault. A search text must match one place: exactly, or
// failing that with spaces and indentation ignored.
std::string apply_edits(std::string source, const std::vector<Edit>& edits);

}  // namespace hone
