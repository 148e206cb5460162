#include "core/banned_word.h"

#include <fmt/core.h>

#include "core/outcome.h"
#include "core/tokens.h"
#include "support/text.h"

namespace hone {

bool has_banned_word(std::string_view text) { return contains(lowercase(text), "stream"); }

void refuse_banned_word(std::string_view source, const std::string& file) {
  for (const Token& token : code_tokens(source)) {
    if (!has_banned_word(token.text)) continue;
    throw Fault(Outcome::compile_error,
                fmt::format(R"({}({}): the leaderboard refuses any file with the word "stream"; rename `{}`)", file,
                            token.line, clip(token.text, 60)));
  }
}

std::string without_banned_comments(std::string_view source) {
  std::string kept;
  const char* copied = source.data();
  for (const Token& token : tokenize(source)) {
    if (token.kind != Token::Kind::comment || !has_banned_word(token.text)) continue;
    kept.append(copied, &token.text.front());
    kept.erase(kept.find_last_not_of(" \t") + 1);
    if (token.text.starts_with("/*")) kept += ' ';  // it may be all that separates two words
    copied = token.text.data() + token.text.size();
  }
  return kept.append(copied, source.data() + source.size());
}

}  // namespace hone
