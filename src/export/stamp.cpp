#include "export/stamp.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/hash.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr std::string_view kStampStart = "# Checksum of the other lines, by which hone tells an edited file: ";
constexpr std::string_view kUnstampedEnd = "Exported by hone 0.1.0.";

}  // namespace

std::string with_stamp(std::string_view directives, std::string_view body) {
  const std::string before = fmt::format("{}# Exported by hone {}.\n", directives, version());
  return fmt::format("{}{}{}\n{}", before, kStampStart, content_hash({before, body}), body);
}

Authorship authorship_of(std::string_view text) {
  const size_t stamp = text.find("\n" + std::string(kStampStart));
  if (stamp != std::string_view::npos) {
    const std::string_view before = text.substr(0, stamp + 1), rest = text.substr(before.size() + kStampStart.size());
    const size_t end = rest.find('\n');
    const bool holds =
        end != std::string_view::npos && rest.substr(0, end) == content_hash({before, rest.substr(end + 1)});
    return holds ? Authorship::unedited : Authorship::edited;
  }
  const std::vector<std::string> lines = split_lines(text);
  const auto first =
      std::ranges::find_if(lines, [](const std::string& line) { return !line.starts_with("#!POPCORN"); });
  const bool released = first != lines.end() && first->starts_with("# ") && first->ends_with(kUnstampedEnd);
  return released ? Authorship::unstamped : Authorship::foreign;
}

}  // namespace hone
