#pragma once

#include <map>
#include <string>
#include <string_view>

namespace hone {

using Headers = std::map<std::string, std::string>;  // by the name that includes them

// Adds what NVRTC lacks and candidates expect: empty stand-ins for <cstdint> and the like, which the prelude covers.
Headers with_standard_names(Headers headers);

// Throws a compile_error Fault unless every #include names one of `headers` or a header of CUDA's. Compiler logs go to
// the model, so where there is no sandbox this is what keeps the user's files out of them.
void check_includes(std::string_view source, const Headers& headers);

// Adds to `used` the headers that `source` includes, directly or not.
void collect_includes(std::string_view source, const Headers& headers, Headers& used);

}  // namespace hone
