#pragma once

#include <string>
#include <string_view>

namespace hone {

// The line that a reply starts with "Idea:", else its first line of prose.
std::string idea_of(std::string_view reply);

// The file that a reply asks for: its SEARCH/REPLACE blocks applied to `parent`, or else its whole file.
// Throws a Fault: no_code, truncated or bad_edit.
std::string source_from(std::string_view reply, const std::string& parent);

}  // namespace hone
