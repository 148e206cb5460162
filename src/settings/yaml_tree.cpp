#include "settings/yaml_tree.h"

#include <yaml.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "support/error.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone {
namespace {

using Kind = YamlNode::Kind;

constexpr size_t kDepthLimit = 64;
constexpr size_t kValueLimit = 100'000;
constexpr size_t kByteLimit = size_t{4} << 20;

// Builds the tree from libyaml's events, and so can stop at a limit before the memory is spent.
class TreeBuilder {
 public:
  // Text that is pasted from a web page often has no-break spaces where the page showed spaces.
  TreeBuilder(const std::string& text, const std::string& origin)
      : text_(replace_all(text, "\u00A0", " ")), origin_(origin) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text_.c_str()), text_.size());
  }
  TreeBuilder(const TreeBuilder&) = delete;
  TreeBuilder& operator=(const TreeBuilder&) = delete;
  ~TreeBuilder() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  YamlNode::Pointer document() {
    YamlNode::Pointer root = std::make_shared<YamlNode>();
    while (advance() != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      advance();
      const YamlNode::Pointer next = value(0);
      if (next->kind == Kind::null) continue;
      if (root->kind != Kind::null) throw error(next->line, "it holds several YAML documents; keep one");
      root = next;
    }
    return root;
  }

 private:
  // What a part of the document comes to with its aliases written out.
  struct Extent {
    size_t values = 0, bytes = 0, depth = 0;
  };
  struct Anchor {
    YamlNode::Pointer node;
    Extent extent;
  };

  [[nodiscard]] int line() const { return static_cast<int>(event_.start_mark.line) + 1; }
  [[nodiscard]] UsageError error(int at, const std::string& what) const {
    return UsageError("{}:{}: {}", origin_, at, what);
  }

  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return event_.type;
    const size_t at = parser_.error == YAML_READER_ERROR
                          ? static_cast<size_t>(std::ranges::count(text_.substr(0, parser_.problem_offset), '\n'))
                          : parser_.problem_mark.line;
    const std::vector<std::string> lines = split(text_, '\n');
    std::string what = parser_.problem != nullptr ? parser_.problem : "this is not YAML";
    if (parser_.context != nullptr && parser_.context_mark.line != at)
      what += fmt::format(" {} from line {}", parser_.context, parser_.context_mark.line + 1);
    if (at < lines.size() && contains(lines[at], "\t")) what += " (YAML is indented with spaces, not tabs)";
    if (at < lines.size() && trim(lines[at]).ends_with(',')) what += " (is the comma at the end meant?)";
    throw error(static_cast<int>(at) + 1, what);
  }

  void count(const Extent& more) {
    total_ = {total_.values + more.values, total_.bytes + more.bytes, std::max(total_.depth, more.depth)};
    if (total_.depth > kDepthLimit) throw error(line(), fmt::format("values are nested over {} deep", kDepthLimit));
    if (total_.values > kValueLimit || total_.bytes > kByteLimit) {
      throw error(line(), fmt::format("with its aliases written out, the file is over the limit of {} values or {} MiB",
                                      kValueLimit, kByteLimit >> 20));
    }
  }

  static std::string name_of(const yaml_char_t* name) {
    return name != nullptr ? reinterpret_cast<const char*>(name) : "";
  }

  YamlNode::Pointer alias(size_t depth) {
    const std::string name = name_of(event_.data.alias.anchor);
    const auto anchor = anchors_.find(name);
    if (anchor == anchors_.end())
      throw error(line(), fmt::format("the alias *{} comes before the end of its anchor, or has none",
                                      clip(quotable(name), 60)));
    const Extent& extent = anchor->second.extent;
    count({extent.values, extent.bytes, depth + extent.depth});
    return anchor->second.node;
  }

  // The value that the current event opens.
  YamlNode::Pointer value(size_t depth) {
    if (event_.type == YAML_ALIAS_EVENT) return alias(depth);
    const Extent before = std::exchange(total_, {total_.values, total_.bytes, 0});
    count({1, event_.type == YAML_SCALAR_EVENT ? event_.data.scalar.length : 0, depth});
    YamlNode node{.line = line()};
    std::string anchor;
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = name_of(event_.data.scalar.anchor);
      read_scalar(node);
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      anchor = name_of(event_.data.sequence_start.anchor);
      node.kind = Kind::list;
      while (advance() != YAML_SEQUENCE_END_EVENT) node.children.push_back({"", line(), value(depth + 1)});
    } else {
      anchor = name_of(event_.data.mapping_start.anchor);
      read_map(node, depth);
    }
    YamlNode::Pointer result = std::make_shared<YamlNode>(std::move(node));
    if (!anchor.empty())
      anchors_[anchor] = {result, {total_.values - before.values, total_.bytes - before.bytes, total_.depth - depth}};
    total_.depth = std::max(total_.depth, before.depth);
    return result;
  }

  void read_scalar(YamlNode& node) const {
    node.text.assign(reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length);
    node.quoted = event_.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    const bool null = node.text.empty() || node.text == "~" || lowercase(node.text) == "null";
    node.kind = null && !node.quoted ? Kind::null : Kind::scalar;
  }

  void read_map(YamlNode& node, size_t depth) {
    node.kind = Kind::map;
    std::set<std::string> keys;
    std::vector<YamlNode::Entry> merged;
    while (advance() != YAML_MAPPING_END_EVENT) {
      const int at = line();
      const YamlNode::Pointer key = value(depth + 1);
      if (key->kind == Kind::list || key->kind == Kind::map) throw error(at, "a key must be a single word");
      advance();
      YamlNode::Entry entry{key->text, at, value(depth + 1)};
      if (key->text == "<<" && !key->quoted) {
        for (const YamlNode::Entry& base :
             entry.value->kind == Kind::list ? entry.value->children : std::vector{entry}) {
          if (base.value->kind != Kind::map) throw error(at, "`<<` takes a set of `key: value`, as in `<<: *base`");
          merged.insert(merged.end(), base.value->children.begin(), base.value->children.end());
        }
      } else if (keys.insert(entry.key).second) {
        node.children.push_back(std::move(entry));
      } else {
        throw error(at, fmt::format(R"("{}" is set twice; keep one)", clip(quotable(entry.key), 60)));
      }
    }
    // The map's own keys win, and then the first base's. Inherited ones come first, since tensors count by their order.
    std::erase_if(merged, [&](const YamlNode::Entry& entry) { return !keys.insert(entry.key).second; });
    node.children.insert(node.children.begin(), merged.begin(), merged.end());
  }

  std::string text_;
  const std::string& origin_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Anchor> anchors_;
  Extent total_;
};

}  // namespace

YamlNode::Pointer parse_yaml(const std::string& text, const std::string& origin) {
  return TreeBuilder(text, origin).document();
}

}  // namespace hone
