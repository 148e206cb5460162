#include "llm/api.h"

namespace hone::llm {

std::string endpoint(const std::string& base, std::string_view version, std::string_view path) {
  std::string url = base.substr(0, base.find_last_not_of('/') + 1);
  if (url.ends_with(path)) return url;
  if (!url.ends_with(version) && !url.ends_with("/v1")) url += version;
  return url.append(path);
}

}  // namespace hone::llm
