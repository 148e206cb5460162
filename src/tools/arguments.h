#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/episode.h"

namespace hone {

struct ToolParameter {
  enum class Type { text, integer, flag };

  std::string name;
  Type type = Type::text;
  std::string description;
  bool required = false;
};

struct ToolDefinition {
  std::string name, description;
  std::vector<ToolParameter> parameters;

  [[nodiscard]] Tool tool() const;  // as a model is shown it
};

// The arguments of one call, checked against its tool's parameters. A null counts as absent.
class ToolArguments {
 public:
  // Throws a UsageError that tells a model what to mend.
  ToolArguments(const ToolDefinition& definition, const std::string& json);

  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  [[nodiscard]] std::string word(const std::string& name) const;  // trimmed; empty if it is absent
  [[nodiscard]] std::optional<int64_t> integer(const std::string& name) const;
  [[nodiscard]] bool flag(const std::string& name) const { return text(name) == "true"; }
  [[nodiscard]] KnobValues knobs() const;  // of the argument `knobs`: "kTile=32 kWarps=8"

  bool operator==(const ToolArguments&) const = default;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace hone
