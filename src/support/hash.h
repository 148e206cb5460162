#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hone {

// 32 hex digits that name a sequence of byte strings. Moving a boundary between parts changes the hash.
std::string content_hash(const std::vector<std::string_view>& parts);

}  // namespace hone
