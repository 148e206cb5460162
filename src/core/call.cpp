#include "core/call.h"

#include <algorithm>
#include <array>

namespace hone {
namespace {

constexpr std::array<std::string_view, 6> kMoveNames{"refine", "repair", "combine", "rewrite", "simplify", "advise"};

}  // namespace

std::string to_string(Move move) { return std::string(kMoveNames.at(static_cast<size_t>(move))); }

std::optional<Move> parse_move(std::string_view name) {
  const auto* const found = std::ranges::find(kMoveNames, name);
  if (found == kMoveNames.end()) return std::nullopt;
  return static_cast<Move>(found - kMoveNames.begin());
}

size_t Prompt::episode_bytes() const {
  size_t total = 0;
  for (const Tool& tool : tools) total += tool.name.size() + tool.description.size() + tool.schema.size();
  for (const Round& round : history) total += round.message_bytes() + round.answer_bytes();
  return total;
}

}  // namespace hone
