#pragma once

#include <memory>
#include <string>
#include <vector>

namespace hone {

// A parsed YAML value. An alias shares its anchor's node, and merge keys (`<<`) are already applied.
struct YamlNode {
  using Pointer = std::shared_ptr<const YamlNode>;
  enum class Kind { null, scalar, list, map };
  struct Entry {
    std::string key;
    int line = 0;
    Pointer value;
  };

  Kind kind = Kind::null;
  int line = 0;
  std::string text;
  bool quoted = false;
  std::vector<Entry> children;  // a list's have no keys
};

// Throws a UsageError that names `origin` and the line, also for a document that is too deep or, with its aliases
// written out, too large.
YamlNode::Pointer parse_yaml(const std::string& text, const std::string& origin);

}  // namespace hone
