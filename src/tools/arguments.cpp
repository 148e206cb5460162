#include "tools/arguments.h"

#include "support/error.h"
#include "support/json_fields.h"
#include "support/text.h"

namespace hone {
namespace {

using Type = ToolParameter::Type;

const char* type_name(Type type) {
  return type == Type::text ? "string" : type == Type::integer ? "integer" : "boolean";
}

// Small models put numbers in quotes, and give knobs as an object.
std::string value_of(const ToolParameter& parameter, const nlohmann::json& value) {
  if (parameter.name == "knobs" && value.is_object()) {
    std::string assignments;
    for (const auto& knob : value.items()) assignments += knob.key() + "=" + compact_text(knob.value()) + " ";
    return replace_all(assignments, "\"", "");
  }
  std::string text = value.is_string() ? normalize_text(text_of(value)) : compact_text(value);
  if (parameter.type == Type::text && value.is_string()) return text;
  if (parameter.type == Type::flag && (text == "true" || text == "false")) return text;
  const std::optional<int64_t> whole = parse_integer(text.starts_with('#') ? text.substr(1) : text);
  if (parameter.type == Type::integer && whole) return std::to_string(*whole);
  throw UsageError("`{}` takes the type {}, and not {}", parameter.name, type_name(parameter.type), clip(text, 60));
}

}  // namespace

Tool ToolDefinition::tool() const {
  using Json = nlohmann::ordered_json;
  Json schema{{"type", "object"}, {"properties", Json::object()}};
  for (const ToolParameter& parameter : parameters) {
    schema["properties"][parameter.name] = {{"type", type_name(parameter.type)},
                                            {"description", parameter.description}};
    if (parameter.required) schema["required"].push_back(parameter.name);
  }
  return {name, description, schema.dump()};
}

ToolArguments::ToolArguments(const ToolDefinition& definition, const std::string& json) {
  const nlohmann::json given = trim(json).empty() ? nlohmann::json() : parse_shallow(json);
  if (!given.is_object() && !given.is_null())
    throw UsageError("the arguments are not a well-formed JSON object: {}", clip(json, 80));
  std::vector<std::string> names;
  for (const ToolParameter& parameter : definition.parameters) names.push_back(parameter.name);
  for (const auto& entry : given.items()) {
    if (std::ranges::count(names, entry.key()) > 0) continue;
    const std::string key = clip(entry.key(), 60);
    throw UsageError(R"({} has no argument "{}" ({}))", definition.name, key,
                     names.empty() ? "it takes none" : suggest(key, names));
  }
  for (const ToolParameter& parameter : definition.parameters) {
    const nlohmann::json& value = field(given, {parameter.name.c_str()});
    if (!value.is_null()) values_[parameter.name] = value_of(parameter, value);
    if (parameter.required && word(parameter.name).empty())
      throw UsageError("{} needs the argument `{}`", definition.name, parameter.name);
  }
}

std::optional<std::string> ToolArguments::text(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::string ToolArguments::word(const std::string& name) const { return std::string(trim(text(name).value_or(""))); }

std::optional<int64_t> ToolArguments::integer(const std::string& name) const { return parse_integer(word(name)); }

KnobValues ToolArguments::knobs() const {
  KnobValues values;
  for (const std::string& item : split(replace_all(replace_all(word("knobs"), " = ", "="), ",", " "), ' ')) {
    if (item.empty()) continue;
    const size_t mark = item.find('=');
    const std::optional<int64_t> value =
        mark == std::string::npos ? std::nullopt : parse_integer(item.substr(mark + 1));
    if (!value) throw UsageError(R"(knobs are written as "kTile=32 kWarps=8", and not as "{}")", clip(item, 60));
    values[clip(item.substr(0, mark), 100)] = *value;
  }
  return values;
}

}  // namespace hone
