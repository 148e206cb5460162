#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hone {

// A word, a literal, a comment or one punctuation character of C++ source. `text` points into the source.
struct Token {
  enum class Kind { word, literal, comment, punctuation };

  Kind kind = Kind::word;
  std::string_view text;
  int line = 0;
  bool starts_line = false;  // only space and comments come before it on its logical line
  bool after_space = false;
};

// Enough of a lexer to tell code from comments and strings. Never fails: the compiler reports malformed source.
std::vector<Token> tokenize(std::string_view source);

std::vector<Token> code_tokens(std::string_view source);  // without the comments

}  // namespace hone
