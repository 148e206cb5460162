#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

namespace hone {

// For JSON that a server wrote, where any field may be missing, null or of another type.

// A discarded value if it is not JSON. Copying a value recurses, so deep nesting is dropped.
inline nlohmann::json parse_shallow(std::string_view text) {
  const auto shallow = [](int depth, nlohmann::json::parse_event_t, nlohmann::json&) { return depth < 64; };
  return nlohmann::json::parse(text, shallow, false);
}

inline const nlohmann::json& field(const nlohmann::json& object, std::initializer_list<const char*> path) {
  static const nlohmann::json kNone;
  const nlohmann::json* value = &object;
  for (const char* key : path) value = value->is_object() && value->contains(key) ? &(*value)[key] : &kNone;
  return *value;
}

inline const nlohmann::json& items(const nlohmann::json& value) {
  static const nlohmann::json kEmpty = nlohmann::json::array();
  return value.is_array() ? value : kEmpty;  // NOLINT(bugprone-return-const-ref-from-parameter): like field()
}

inline std::string text_of(const nlohmann::json& value) { return value.is_string() ? value.get<std::string>() : ""; }

inline int64_t count_of(const nlohmann::json& value) {
  constexpr double kMost = 1e12;  // so that no sum overflows
  return value.is_number() ? static_cast<int64_t>(std::clamp(value.get<double>(), 0.0, kMost)) : 0;
}

}  // namespace hone
