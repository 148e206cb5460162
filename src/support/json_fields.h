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
  using Ordered = nlohmann::ordered_json;
  constexpr int kMostKeys = 10'000;
  const auto bounded = [keys = 0](int depth, Ordered::parse_event_t event, Ordered&) mutable {
    return depth < 64 && (event != Ordered::parse_event_t::key || ++keys <= kMostKeys);
  };
  return Ordered::parse(text, bounded, false);
}

// Bytes that are not UTF-8 become U+FFFD.
template <typename AnyJson>
std::string compact_text(const AnyJson& value) {
  return value.dump(-1, ' ', false, AnyJson::error_handler_t::replace);
}

template <typename AnyJson>
const AnyJson& field(const AnyJson& object, std::initializer_list<const char*> path) {
  static const AnyJson kNone;
  const AnyJson* value = &object;
  for (const char* key : path) value = value->is_object() && value->contains(key) ? &(*value)[key] : &kNone;
  return *value;
}

template <typename AnyJson>
const AnyJson& items(const AnyJson& value) {
  static const AnyJson kEmpty = AnyJson::array();
  return value.is_array() ? value : kEmpty;  // NOLINT(bugprone-return-const-ref-from-parameter): like field()
}

template <typename AnyJson>
std::string text_of(const AnyJson& value) {
  return value.is_string() ? value.template get<std::string>() : "";
}

template <typename AnyJson>
int64_t count_of(const AnyJson& value) {
  constexpr double kMost = 1e12;  // so that no sum overflows
  return value.is_number() ? static_cast<int64_t>(std::clamp(value.template get<double>(), 0.0, kMost)) : 0;
}

}  // namespace hone
