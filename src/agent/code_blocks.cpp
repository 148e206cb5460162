#include "agent/code_blocks.h"

#include <cmark-gfm.h>

#include <algorithm>
#include <memory>
#include <string_view>

#include "support/text.h"

namespace hone {
namespace {

constexpr int kDeepestWrapping = 3;

// Markdown takes what follows a tag such as <answer> for HTML, fences included. So the parser sees this in place of <.
constexpr char kHiddenAngle = '\x01';

std::string text_of(const char* parsed) {
  std::string text = parsed == nullptr ? "" : parsed;
  std::ranges::replace(text, kHiddenAngle, '<');
  return text;
}

FileLabel label_for(const CodeBlock& block, const std::string& info, const std::vector<std::string>& lines) {
  size_t above = std::min(block.line, lines.size());
  while (above > 0 && trim(lines[above - 1]).empty()) --above;
  FileLabel heading = above > 0 && !is_fence(lines[above - 1]) ? label_of(lines[above - 1]) : FileLabel();
  const std::string_view first = trim(std::string_view(block.text).substr(0, block.text.find('\n')));
  const bool is_comment = first.starts_with("//") || first.starts_with("/*");
  for (const FileLabel& label : {label_of(info), heading, is_comment ? label_of(first) : FileLabel()}) {
    if (label.certain) return label;
  }
  return heading;
}

// The parser ends an open block with its container or with the text, and does not tell.
bool is_closed(cmark_node* node, const CodeBlock& block, const std::vector<std::string>& lines) {
  int length = 0;
  int offset = 0;
  char mark = 0;
  if (cmark_node_get_fenced(node, &length, &offset, &mark) == 0) return true;
  const size_t after = block.line + 1 + static_cast<size_t>(std::ranges::count(block.text, '\n'));
  return after < lines.size() && contains(lines[after], std::string(static_cast<size_t>(length), mark));
}

bool wraps_markdown(const CodeBlock& block, const std::vector<std::string>& lines) {
  const bool plain = block.language.empty() || block.language == "text";
  const auto fence = std::ranges::find_if(lines, is_fence);
  // A fence that follows code or the start of a comment is part of the file.
  const auto is_code = [](const std::string& line) { return line.starts_with("#include") || contains(line, "/*"); };
  return fence != lines.end() && (block.language == "markdown" || block.language == "md" ||
                                  (plain && std::none_of(lines.begin(), fence, is_code)));
}

std::vector<CodeBlock> parse(const std::vector<std::string>& lines, int depth) {
  std::string markdown = join(lines, "\n") + "\n";
  std::ranges::replace(markdown, '<', kHiddenAngle);
  const std::unique_ptr<cmark_node, decltype(&cmark_node_free)> document(
      cmark_parse_document(markdown.data(), markdown.size(), CMARK_OPT_DEFAULT), cmark_node_free);
  const std::unique_ptr<cmark_iter, decltype(&cmark_iter_free)> walk(cmark_iter_new(document.get()), cmark_iter_free);

  std::vector<CodeBlock> blocks;
  while (cmark_iter_next(walk.get()) != CMARK_EVENT_DONE) {
    cmark_node* node = cmark_iter_get_node(walk.get());
    if (cmark_node_get_type(node) != CMARK_NODE_CODE_BLOCK) continue;
    const std::string info = text_of(cmark_node_get_fence_info(node));
    CodeBlock block{.text = text_of(cmark_node_get_literal(node)),
                    .language = lowercase(info.substr(0, info.find_first_of(" :{"))),
                    .line = static_cast<size_t>(cmark_node_get_start_line(node) - 1)};
    block.label = label_for(block, info, lines);
    block.closed = is_closed(node, block, lines);
    const std::string& opening = lines[std::min(block.line, lines.size() - 1)];
    const bool fenced = contains(opening, "```") || contains(opening, "~~~");

    const std::vector<std::string> inside = split_lines(block.text);
    if (depth < kDeepestWrapping && wraps_markdown(block, inside)) {
      for (CodeBlock& inner : parse(inside, depth + 1)) {
        if (inner.line == 0 && inner.label.name.empty()) inner.label = block.label;
        inner.line += block.line;
        // With fences of one length, the inner block's closing fence has closed the outer one.
        inner.closed = inner.closed || (block.closed && !is_fence(inside.front()));
        blocks.push_back(std::move(inner));
      }
    } else if (fenced || contains(block.text, "HONE_PLAN")) {  // other indented text is mostly prose, or part of a file
      blocks.push_back(std::move(block));
    }
  }
  return blocks;
}

// Models put a fence at the end of a sentence or of the code's last line, and indent it unlike its code.
std::vector<CodeBlock> parse_with_fences_apart(const std::vector<std::string>& lines) {
  std::vector<std::string> apart;
  std::vector<size_t> origins;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string& line = lines[i];
    const size_t fence = is_fence(line) ? line.find_first_of("`~") : line.find("```");
    const bool moves = fence != std::string::npos && is_fence(line.substr(fence)) && !trim(line).starts_with("//") &&
                       !trim(line).starts_with('>') && (is_fence(line) || !contains(trim(line.substr(fence)), " "));
    if (moves && !is_fence(line)) apart.push_back(line.substr(0, fence));
    apart.push_back(moves ? line.substr(fence) : line);
    origins.resize(apart.size(), i);
  }
  std::vector<CodeBlock> blocks = parse(apart, 0);
  for (CodeBlock& block : blocks) block.line = origins[std::min(block.line, origins.size() - 1)];
  return blocks;
}

}  // namespace

std::vector<CodeBlock> find_code_blocks(const std::vector<std::string>& lines) {
  if (lines.empty()) return {};
  const std::vector<CodeBlock> blocks = parse(lines, 0);
  return !blocks.empty() && std::ranges::all_of(blocks, &CodeBlock::closed) ? blocks : parse_with_fences_apart(lines);
}

}  // namespace hone
