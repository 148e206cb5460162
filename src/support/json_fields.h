#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

namespace hone {

// For JSON that a server or a model wrote, where any field may be missing, null or of another type.

// A discarded value if it is not JSON. Copying a value recurses, so deep nesting is dropped.
inline nlohmann::json parse_shallow(std::string_view text) {
  const auto shallow = [](int depth, nlohmann::json::parse_event_t, nlohmann::json&) { return depth < 64; };
  return nlohmann::json::parse(text, shallow, false);
}

// The same, with the keys in their order. Each key is then searched for among those before it, so only so many are
// kept.
inline nlohmann::ordered_json parse_in_order(std::string_view text) {
  using Json = nlohmann::ordered_json;
  constexpr int kMostKeys = 10'000;
  const auto bounded = [keys = 0](int depth, Json::parse_event_t event, Json&) mutable {
    return depth < 64 && (event != Json::parse_event_t::key || ++keys <= kMostKeys);
  };
  return Json::parse(text, bounded, false);
}

// Bytes that are not UTF-8 become U+FFFD.
template <typename Json>
std::string compact_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <typename Json>
const Json& field(const Json& object, std::initializer_list<const char*> path) {
  static const Json kNone;
  const Json* value = &object;
  for (const char* key : path) value = value->is_object() && value->contains(key) ? &(*value)[key] : &kNone;
  return *value;
}

template <typename Json>
const Json& items(const Json& value) {
  static const Json kEmpty = Json::array();
  return value.is_array() ? value : kEmpty;  // NOLINT(bugprone-return-const-ref-from-parameter): like field()
}

template <typename Json>
std::string text_of(const Json& value) {
  return value.is_string() ? value.template get<std::string>() : "";
}

template <typename Json>
int64_t count_of(const Json& value) {
  constexpr double kMost = 1e12;  // so that no sum overflows
  return value.is_number() ? static_cast<int64_t>(std::clamp(value.template get<double>(), 0.0, kMost)) : 0;
}

}  // namespace hone
