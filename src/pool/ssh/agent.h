#pragma once

#include <string_view>

namespace hone::ssh {

// A login may print anything before hone starts. So the agent begins with a line of this text and its build_id(), and
// all that came before is skipped. It then gets {the silence in seconds}, and from there on the relay has the
// connection. Every version must keep that line, so that any two can tell that they differ.
constexpr std::string_view kGreeting = "hone relay, version ";

// `hone internal relay`, which ssh runs on a host. It speaks on its standard input and output, and ends with its
// workers when they close or fall silent.
int serve_agent();

}  // namespace hone::ssh
