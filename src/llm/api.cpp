#include "llm/api.h"

namespace hone::llm {

std::string endpoint(const std::string& base, std::string_view version, std::string_view path) {
  const size_t mark = base.find('?');
  if (mark != std::string::npos) {
    if (base.ends_with(path)) return base;
    const char joint = path.find('?') == std::string_view::npos ? '?' : '&';
    return endpoint(base.substr(0, mark), version, path) + joint + base.substr(mark + 1);
  }
  std::string url = base.substr(0, base.find_last_not_of('/') + 1);
  if (url.ends_with(path)) return url;
  if (!url.ends_with(version) && !url.ends_with("/v1")) url += version;
  return url.append(path);
}

}  // namespace hone::llm
