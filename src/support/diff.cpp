#include "support/diff.h"

#include <dtl/dtl.hpp>
#include <sstream>

#include "support/text.h"

namespace hone {

std::string unified_diff(const std::string& before, const std::string& after) {
  dtl::Diff<std::string> diff(split_lines(before), split_lines(after));
  diff.onHuge();
  diff.compose();
  diff.composeUnifiedHunks();
  std::ostringstream hunks;
  diff.printUnifiedFormat(hunks);
  return hunks.str();
}

}  // namespace hone
