#include "support/hash.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace hone {

std::string content_hash(const std::vector<std::string_view>& parts) {
  std::vector<XXH128_hash_t> digests;
  digests.reserve(parts.size());
  for (const std::string_view part : parts) digests.push_back(XXH3_128bits(part.data(), part.size()));
  const XXH128_hash_t hash = XXH3_128bits(digests.data(), digests.size() * sizeof(XXH128_hash_t));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace hone
