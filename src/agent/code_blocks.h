#pragma once

#include <string>
#include <vector>

#include "agent/file_label.h"

namespace hone {

// A block of code in a reply's Markdown.
struct CodeBlock {
  std::string text;
  std::string language;  // in lower case; may be empty
  FileLabel label;       // from its fence, the line before it, or a comment on its first line
  size_t line = 0;       // where it starts, from 0
  bool closed = true;    // its closing fence has come
};

// In the reply's order. A block that only wraps more Markdown gives way to the blocks in it.
std::vector<CodeBlock> find_code_blocks(const std::vector<std::string>& lines);

}  // namespace hone
