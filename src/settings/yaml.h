#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "settings/yaml_tree.h"
#include "support/error.h"
#include "support/files.h"

namespace hone {

// A value in a YAML file that knows where it came from. Whatever does not fit throws a UsageError with the line.
class Yaml {
 public:
  // `overrides` are "key.path=value", and win over the file. Without a file there are only those.
  static Yaml load(const std::optional<fs::path>& file, const std::vector<std::string>& overrides = {});

  explicit operator bool() const { return node_->kind != YamlNode::Kind::null; }

  void allow_keys(const std::vector<std::string>& known) const;
  Yaml operator[](const std::string& key) const;
  [[nodiscard]] Yaml required(const std::string& key) const;

  // An absent value has no entries and no items. A single word counts as a list of one.
  [[nodiscard]] std::vector<std::pair<std::string, Yaml>> entries() const;
  [[nodiscard]] std::vector<Yaml> items() const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] std::string choice(const std::vector<std::string>& known) const;
  [[nodiscard]] double number(double least, double most = 1e12) const;
  [[nodiscard]] int64_t integer(int64_t least, int64_t most = INT64_MAX) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] bool is_scalar() const { return node_->kind == YamlNode::Kind::scalar; }
  [[nodiscard]] bool is_override() const { return source_->overridden.contains(path_); }  // and not from the file
  [[nodiscard]] std::string json() const;  // a value in quotes stays a string

  [[nodiscard]] UsageError error(const std::string& message) const;

 private:
  struct Source {
    std::string file;
    std::set<std::string> overridden;
  };

  Yaml(YamlNode::Pointer node, std::shared_ptr<const Source> source, std::string path, int line)
      : node_(std::move(node)), source_(std::move(source)), path_(std::move(path)), line_(line) {}
  [[nodiscard]] Yaml child(const YamlNode::Pointer& node, const std::string& name, int line) const;
  [[nodiscard]] UsageError expected(const std::string& what) const;

  YamlNode::Pointer node_;
  std::shared_ptr<const Source> source_;
  std::string path_;
  int line_;
};

}  // namespace hone
