#include "config/yaml.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/text.h"

namespace hone {
namespace {

YAML::Node parse_file(const fs::path& file) {
  const std::string text = read_text(file);
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(text);
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() > 1) throw UsageError("{}: it holds several YAML documents; keep one", file.string());
    return documents.empty() ? YAML::Node() : documents.front();
  } catch (const YAML::Exception& error) {
    throw UsageError("{}:{}: {}{}", file.string(), error.mark.line + 1, error.msg,
                     contains(text, "\t") ? " (YAML is indented with spaces, not tabs)" : "");
  }
}

void apply_override(YAML::Node& root, const std::string& path, const std::string& value) {
  YAML::Node node = root;
  for (const std::string& key : split(path, '.')) {
    const int64_t index = parse_integer(key).value_or(-1);
    const bool fits = index >= 0 ? !node.IsMap() && !node.IsScalar() && static_cast<size_t>(index) <= node.size()
                                 : !node.IsSequence() && !node.IsScalar() && !key.empty();
    if (!fits)
      throw UsageError(R"(--set {}: there is no "{}" at that place; lists count from 0, as in models.0.url)", path,
                       key);
    if (index >= 0 && static_cast<size_t>(index) == node.size()) node.push_back(YAML::Node());
    node.reset(index >= 0 ? node[index] : node[key]);
  }
  // Only a list or a map is parsed, so that a plain value may hold any character.
  try {
    node = value.starts_with('[') || value.starts_with('{') || value == "null" ? YAML::Load(value) : YAML::Node(value);
  } catch (const YAML::Exception& error) {
    throw UsageError("--set {}: {}", path, error.msg);
  }
}

}  // namespace

Yaml Yaml::load(const std::optional<fs::path>& file, const std::vector<std::string>& overrides) {
  const auto source = std::make_shared<Source>(Source{file ? file->string() : "the settings"});
  YAML::Node root = file ? parse_file(*file) : YAML::Node();
  if (root.IsNull()) root = YAML::Node(YAML::NodeType::Map);
  if (!root.IsMap() && !overrides.empty()) throw UsageError("{}: expected lines of `key: value`", source->file);
  for (const std::string& assignment : overrides) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw UsageError("--set {}: write it as KEY=VALUE", assignment);
    const std::string path = assignment.substr(0, equals);
    apply_override(root, path, assignment.substr(equals + 1));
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
  const std::string found = node_.IsScalar() ? fmt::format(R"(, not "{}")", clip(node_.Scalar(), 60)) : "";
  return error(fmt::format("{} must be {}{}", path_.empty() ? "the file" : path_, what, found));
}

Yaml Yaml::child(const YAML::Node& node, const std::string& name, int line) const {
  return {node, source_, path_.empty() ? name : path_ + "." + name, line};
}

std::vector<std::pair<std::string, Yaml>> Yaml::entries() const {
  if (!*this) return {};
  if (!node_.IsMap()) throw expected("a set of `key: value`");
  std::vector<std::pair<std::string, Yaml>> result;
  std::set<std::string> seen;
  for (const auto& entry : node_) {
    const std::string key = entry.first.Scalar();
    const Yaml value = child(entry.second, key, entry.first.Mark().line + 1);
    if (!seen.insert(key).second) throw value.error(fmt::format(R"("{}" is set twice; keep one)", key));
    result.emplace_back(key, value);
  }
  return result;
}

void Yaml::allow_keys(const std::vector<std::string>& known) const {
  for (const auto& [key, value] : entries()) {
    if (std::ranges::count(known, key) > 0) continue;
    throw value.error(fmt::format(R"(unknown key "{}" ({}))", clip(key, 60), suggest(key, known)));
  }
}

Yaml Yaml::operator[](const std::string& key) const {
  for (const auto& [name, value] : entries()) {
    if (name == key) return value;
  }
  return child(YAML::Node(), key, line_);
}

Yaml Yaml::required(const std::string& key) const {
  Yaml value = (*this)[key];
  if (!value) throw value.error(value.path_ + " is missing");
  return value;
}

std::vector<Yaml> Yaml::items() const {
  if (!*this) return {};
  if (node_.IsScalar()) return {*this};
  if (!node_.IsSequence()) throw expected("a list, with `- ` before each item");
  std::vector<Yaml> result;
  for (const auto& item : node_) result.push_back(child(item, std::to_string(result.size()), item.Mark().line + 1));
  return result;
}

std::string Yaml::text() const {
  if (!node_.IsScalar()) throw expected("a single value");
  return node_.Scalar();
}

std::vector<std::string> Yaml::texts() const {
  std::vector<std::string> result;
  for (const Yaml& item : items()) result.push_back(item.text());
  return result;
}

std::string Yaml::choice(const std::vector<std::string>& known) const {
  std::string value = text();
  if (std::ranges::count(known, value) > 0) return value;
  throw error(fmt::format(R"(unknown {} "{}" ({}))", path_, clip(value, 60), suggest(value, known)));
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
  if (node_.IsScalar()) return node_.Tag() != "!" && nlohmann::json::accept(text()) ? text() : quoted(text());
  std::vector<std::string> parts;
  if (node_.IsSequence()) {
    for (const Yaml& item : items()) parts.push_back(item.json());
    return "[" + join(parts, ",") + "]";
  }
  for (const auto& [key, value] : entries()) parts.push_back(quoted(key) + ":" + value.json());
  return "{" + join(parts, ",") + "}";
}

bool Yaml::boolean() const {
  bool value = false;
  if (!YAML::convert<bool>::decode(node_, value)) throw expected("true or false");
  return value;
}

}  // namespace hone
