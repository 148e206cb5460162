#pragma once

// Which headers belong to a candidate.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/candidate.h"

namespace hone {

constexpr size_t kHeaderLimit = 256;  // of one candidate

struct Include {
  std::string name;  // empty if it is not written out
  int line = 0;
};

std::vector<Include> find_includes(std::string_view source);

// The name under which `headers` holds what the file `from` includes as `name`: beside that file, or else at the top.
std::optional<std::string> resolve_include(const std::string& name, std::string_view from, const Headers& headers);

// The headers through which a kernel talks to hone: the prelude, the plan, hone/io.cuh and the emulator's. They belong
// to the running hone and to no candidate, and every release keeps what they offer.
bool is_interface_header(std::string_view name);

// Whether a header may have this name: a relative path of plain words that ends in .cuh or .h, stays below its folder
// and is not the interface's. Compilers write headers to disk by these names.
bool is_header_name(std::string_view name);

// The candidate with exactly the headers that it includes, directly or not. Where it has none of its own by a name, it
// takes the one in `available`. An include that neither has is left for the compile stage to report.
Candidate with_headers(Candidate candidate, const Headers& available);

}  // namespace hone
