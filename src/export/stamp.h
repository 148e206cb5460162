#pragma once

// An export opens with a comment that holds a checksum of the rest, so that hone can tell a file that it may replace.

#include <string>
#include <string_view>

namespace hone {

enum class Authorship {
  foreign,    // hone did not write it
  unedited,   // it is as hone wrote it
  edited,     // hone wrote it, and it has changed since
  unstamped,  // hone 0.1.0 wrote it, with no checksum to show an edit
};

Authorship authorship_of(std::string_view text);

inline bool is_unedited_export(std::string_view text) { return authorship_of(text) == Authorship::unedited; }

// `directives`, which are whole lines, then the stamp, then `body`.
std::string with_stamp(std::string_view directives, std::string_view body);

}  // namespace hone
