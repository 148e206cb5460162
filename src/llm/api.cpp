#include "llm/api.h"

#include <algorithm>

namespace hone::llm {

const json& field(const json& object, std::initializer_list<const char*> path) {
  static const json kNone;
  const json* value = &object;
  for (const char* key : path) value = value->is_object() && value->contains(key) ? &(*value)[key] : &kNone;
  return *value;
}

const json& items(const json& value) {
  static const json kEmpty = json::array();
  return value.is_array() ? value : kEmpty;
}

std::string text_of(const json& value) { return value.is_string() ? value.get<std::string>() : ""; }

int64_t count_of(const json& value) {
  constexpr double kMost = 1e12;  // so that no sum overflows
  return value.is_number() ? static_cast<int64_t>(std::clamp(value.get<double>(), 0.0, kMost)) : 0;
}

std::string endpoint(const std::string& base, std::string_view version, std::string_view path) {
  std::string url = base.substr(0, base.find_last_not_of('/') + 1);
  if (url.ends_with(path)) return url;
  if (!url.ends_with(version) && !url.ends_with("/v1")) url += version;
  return url.append(path);
}

}  // namespace hone::llm
