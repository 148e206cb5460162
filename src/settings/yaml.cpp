#include "settings/yaml.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "support/secrets.h"
#include "support/text.h"

namespace hone {
namespace {

using Kind = YamlNode::Kind;

constexpr size_t kPathLimit = 16;  // of the keys in one override

// Only a list or a map is parsed, so that a plain value may hold any character.
YamlNode::Pointer parse_override(const std::string& path, const std::string& value) {
  if (value.starts_with('[') || value.starts_with('{') || value == "null") return parse_yaml(value, "--set " + path);
  return std::make_shared<YamlNode>(YamlNode{.kind = Kind::scalar, .text = value});
}

// A copy, since an alias may share the node.
YamlNode::Pointer with_value(YamlNode node, std::span<const std::string> keys, const YamlNode::Pointer& value,
                             const std::string& path) {
  if (keys.empty()) return value;
  const int64_t index = parse_integer(keys[0]).value_or(-1);
  if (node.kind == Kind::null) node.kind = index >= 0 ? Kind::list : Kind::map;
  if (node.kind != (index >= 0 ? Kind::list : Kind::map) || index > std::ssize(node.children) || keys[0].empty() ||
      keys.size() > kPathLimit) {
    throw UsageError(R"(--set {}: there is no "{}" at that place; lists count from 0, as in models.0.url)", path,
                     keys[0]);
  }
  auto entry =
      index >= 0 ? node.children.begin() + index : std::ranges::find(node.children, keys[0], &YamlNode::Entry::key);
  if (entry == node.children.end()) entry = node.children.insert(entry, {keys[0], 0, std::make_shared<YamlNode>()});
  entry->value = with_value(*entry->value, keys.subspan(1), value, path);
  return std::make_shared<YamlNode>(std::move(node));
}

}  // namespace

Yaml Yaml::load(const std::optional<fs::path>& file, const std::vector<std::string>& overrides) {
  const auto source = std::make_shared<Source>(Source{file ? file->string() : "the settings"});
  YamlNode::Pointer root = parse_yaml(file ? read_text(*file) : "", source->file);
  if (root->kind == Kind::null) root = std::make_shared<YamlNode>(YamlNode{.kind = Kind::map});
  if (root->kind != Kind::map && !overrides.empty())
    throw UsageError("{}: expected lines of `key: value`", source->file);
  for (const std::string& assignment : overrides) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw UsageError("--set {}: write it as KEY=VALUE", quotable(assignment));
    const std::string path = assignment.substr(0, equals);
    root = with_value(*root, split(path, '.'), parse_override(path, assignment.substr(equals + 1)), path);
    source->overridden.insert(path);
  }
  return {root, source, "", 1};
}

UsageError Yaml::error(const std::string& message) const {
  const bool from_flag = line_ == 0 || std::ranges::any_of(source_->overridden, [&](const std::string& path) {
                           return (path_ + ".").starts_with(path + ".");
                         });
  return from_flag ? UsageError("the command line: {}", message)
                   : UsageError("{}:{}: {}", source_->file, line_, message);
}

UsageError Yaml::expected(const std::string& what) const {
  const std::vector<std::string> keys = split(path_, '.');
  const bool secret = std::ranges::count(keys, "headers") > 0 || is_secret_name(keys.back());
  const std::string found = is_scalar() && !secret ? fmt::format(R"(, not "{}")", clip(quotable(node_->text), 60)) : "";
  return error(fmt::format("{} must be {}{}", path_.empty() ? "the file" : path_, what, found));
}

Yaml Yaml::child(const YamlNode::Pointer& node, const std::string& name, int line) const {
  return {node, source_, path_.empty() ? name : path_ + "." + name, line};
}

std::vector<std::pair<std::string, Yaml>> Yaml::entries() const {
  if (!*this) return {};
  if (node_->kind != Kind::map) throw expected("a set of `key: value`");
  std::vector<std::pair<std::string, Yaml>> result;
  for (const auto& [key, line, value] : node_->children) result.emplace_back(key, child(value, key, line));
  return result;
}

void Yaml::allow_keys(const std::vector<std::string>& known) const {
  for (const auto& [key, value] : entries()) {
    if (std::ranges::count(known, key) > 0) continue;
    throw value.error(fmt::format(R"(unknown key "{}" ({}))", clip(quotable(key), 60), suggest(key, known)));
  }
}

Yaml Yaml::operator[](const std::string& key) const {
  for (const auto& [name, value] : entries()) {
    if (name == key) return value;
  }
  return child(std::make_shared<YamlNode>(), key, line_);
}

Yaml Yaml::required(const std::string& key) const {
  Yaml value = (*this)[key];
  if (!value) throw value.error(value.path_ + " is missing");
  return value;
}

std::vector<Yaml> Yaml::items() const {
  if (!*this) return {};
  if (is_scalar()) return {*this};
  if (node_->kind != Kind::list) throw expected("a list, with `- ` before each item");
  std::vector<Yaml> result;
  for (const auto& item : node_->children)
    result.push_back(child(item.value, std::to_string(result.size()), item.line));
  return result;
}

std::string Yaml::text() const {
  if (!is_scalar()) throw expected("a single value");
  return node_->text;
}

std::vector<std::string> Yaml::texts() const {
  std::vector<std::string> result;
  for (const Yaml& item : items()) result.push_back(item.text());
  return result;
}

std::string Yaml::choice(const std::vector<std::string>& known) const {
  std::string value = text();
  if (std::ranges::count(known, value) > 0) return value;
  throw error(fmt::format(R"(unknown {} "{}" ({}))", path_, clip(quotable(value), 60), suggest(value, known)));
}

double Yaml::number(double least, double most) const {
  const std::optional<double> value = parse_number(text());
  if (!value || *value < least) throw expected(fmt::format("a plain number, at least {:g}", least));
  if (*value > most) throw expected(fmt::format("at most {:g}", most));
  return *value;
}

int64_t Yaml::integer(int64_t least, int64_t most) const {
  std::optional<int64_t> value = parse_integer(text());
  const std::optional<double> real = parse_number(text());  // such as 2e6
  if (!value && real && std::abs(*real) < 1e15 && *real == std::floor(*real)) value = static_cast<int64_t>(*real);
  if (!value || *value < least) throw expected(fmt::format("a whole number, at least {}", least));
  if (*value > most) throw expected(fmt::format("at most {}", most));
  return *value;
}

std::string Yaml::json() const {
  const auto quoted = [](const std::string& text) { return nlohmann::json(normalize_text(text)).dump(); };
  if (!*this) return "null";
  if (is_scalar()) {
    const std::string word = lowercase(text()), plain = word == "true" || word == "false" ? word : text();
    return !node_->quoted && nlohmann::json::accept(plain) ? plain : quoted(text());
  }
  std::vector<std::string> parts;
  if (node_->kind == Kind::list) {
    for (const Yaml& item : items()) parts.push_back(item.json());
    return "[" + join(parts, ",") + "]";
  }
  for (const auto& [key, value] : entries()) parts.push_back(quoted(key) + ":" + value.json());
  return "{" + join(parts, ",") + "}";
}

bool Yaml::boolean() const {
  const std::string word = is_scalar() ? lowercase(node_->text) : "";
  if (word == "true" || word == "yes" || word == "on" || word == "y") return true;
  if (word == "false" || word == "no" || word == "off" || word == "n") return false;
  throw expected("true or false");
}

}  // namespace hone
