#include "core/tokens.h"

#include <algorithm>
#include <cctype>

namespace hone {
namespace {

bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

size_t through(std::string_view text, std::string_view terminator, size_t from) {
  const size_t at = text.find(terminator, from);
  return at == std::string_view::npos ? text.size() : at + terminator.size();
}

size_t line_comment_length(std::string_view text) {
  size_t end = text.find('\n');
  while (end != std::string_view::npos && text[end - 1] == '\\') end = text.find('\n', end + 1);
  return std::min(end, text.size());
}

size_t quoted_length(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && text[end] != text[0] && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
  return end < text.size() && text[end] == text[0] ? end + 1 : std::min(end, text.size());
}

std::pair<Token::Kind, size_t> next_token(std::string_view text) {
  if (text.starts_with("//")) return {Token::Kind::comment, line_comment_length(text)};
  if (text.starts_with("/*")) return {Token::Kind::comment, through(text, "*/", 2)};
  if (text[0] == '"' || text[0] == '\'') return {Token::Kind::literal, quoted_length(text)};
  if (!is_word_character(text[0])) return {Token::Kind::punctuation, 1};

  const bool number = std::isdigit(static_cast<unsigned char>(text[0])) != 0;
  size_t end = 1;
  while (end < text.size() && (is_word_character(text[end]) || (number && (text[end] == '.' || text[end] == '\'')))) {
    ++end;
  }
  if (end <= 3 && text.substr(end - 1).starts_with("R\"")) {
    const std::string_view head = text.substr(end + 1, 17);
    const std::string delimiter(head.substr(0, head.find('(')));
    return {Token::Kind::literal, through(text, ")" + delimiter + "\"", end + 1)};
  }
  return {number ? Token::Kind::literal : Token::Kind::word, end};
}

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  int line = 1;
  bool starts_line = true;
  bool after_space = false;
  while (!source.empty()) {
    size_t length = 1;
    if (source.starts_with("\\\n")) {
      length = 2;
    } else if (std::isspace(static_cast<unsigned char>(source[0])) != 0) {
      starts_line = starts_line || source[0] == '\n';
      after_space = true;
    } else {
      const auto [kind, size] = next_token(source);
      length = size;
      tokens.push_back({kind, source.substr(0, length), line, starts_line, after_space});
      after_space = kind == Token::Kind::comment;
      starts_line = starts_line && after_space;
    }
    line += static_cast<int>(std::ranges::count(source.substr(0, length), '\n'));
    source.remove_prefix(length);
  }
  return tokens;
}

std::vector<Token> code_tokens(std::string_view source) {
  std::vector<Token> tokens = tokenize(source);
  std::erase_if(tokens, [](const Token& token) { return token.kind == Token::Kind::comment; });
  return tokens;
}

}  // namespace hone
