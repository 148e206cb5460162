#include "compile/host_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "core/tokens.h"
#include "support/text.h"

namespace hone {
namespace {

class Rewriter {
 public:
  explicit Rewriter(const std::string& source) : source_(source), tokens_(code_tokens(source)) {
    for (const Token& token : tokens_) texts_.emplace_back(token.text);
  }

  std::string rewrite() {
    bool knows_emulator = false, may_wait = false;
    for (size_t i = 0; i < tokens_.size(); ++i) {
      const std::string_view word = at(i);
      knows_emulator = knows_emulator || word == "HONE_EMULATOR";
      may_wait = may_wait || (word == "volatile" && at(i + 1) != "(") || word == "__ldcv" || word == "atomic" ||
                 word == "atomic_ref";
    }
    for (size_t i = 0; i < tokens_.size(); ++i) {
      const std::string_view word = at(i);
      if (word == "__shared__") rewrite_shared(i);
      if (word == "__asm__" || word == "__asm") texts_[i] = "asm";
      if (word == "__volatile__") texts_[i] = "volatile";
      if (!knows_emulator && (word.starts_with("__CUDA_ARCH") || word.starts_with("__CUDACC")))
        texts_[i].insert(0, "HONE");
      if (may_wait && word == "while" && at(i + 1) == "(" && !declares_variable(i + 1)) {
        texts_[i + 1] += "::hone::emulator::next_iteration(), ";
      }
      if (may_wait && word == "for" && at(i + 2) == ";" && at(i + 3) == ";") {
        texts_[i + 2] += "::hone::emulator::next_iteration()";
      }
    }
    std::string result;
    const char* copied = source_.data();
    for (size_t i = 0; i < tokens_.size(); ++i) {
      result.append(copied, &tokens_[i].text.front()).append(texts_[i]);
      copied = &tokens_[i].text.back() + 1;
    }
    return result.append(copied, source_.data() + source_.size());
  }

 private:
  [[nodiscard]] std::string_view at(size_t i) const { return i < tokens_.size() ? tokens_[i].text : ""; }

  // The parenthesis that closes the one at `open`, or the last token.
  [[nodiscard]] size_t closing(size_t open) const {
    int depth = 0;
    for (size_t i = open; i < tokens_.size(); ++i) {
      depth += static_cast<int>(at(i) == "(") - static_cast<int>(at(i) == ")");
      if (depth == 0) return i;
    }
    return tokens_.size() - 1;
  }

  // As in `while (int left = ...)`.
  [[nodiscard]] bool declares_variable(size_t open) const {
    size_t i = open + 1;
    while (i < tokens_.size() && (tokens_[i].kind == Token::Kind::word || at(i) == "*")) ++i;
    return i > open + 2 && at(open + 1) != "*" && at(i) == "=" && at(i + 1) != "=";
  }

  void rewrite_shared(size_t shared) {
    size_t first = shared, end = shared;
    while (first > 0 && !contains(";{}#", at(first - 1))) --first;
    while (end < tokens_.size() && at(end) != ";") ++end;
    if (end == tokens_.size()) return;
    const std::span declaration = std::span(tokens_).subspan(first, end - first);
    const auto find = [&](std::string_view word) {
      return first + static_cast<size_t>(std::ranges::find(declaration, word, &Token::text) - declaration.begin());
    };
    if (find("extern") < end) return bind_to_dynamic_memory(first, shared, end);
    if (const size_t own = find("static"); own < end && own <= shared + 2) texts_[own].clear();  // the macro says so
    if (at(shared + 1) == "alignas") {                                                           // must come first
      texts_[shared].clear();
      texts_[closing(shared + 2)] += " __shared__";
    }
  }

  // `T name[][8]` becomes `static T (*const& name)[8]`, bound to the pointer that the scheduler sets for each block.
  void bind_to_dynamic_memory(size_t first, size_t shared, size_t end) {
    std::string_view name;
    for (size_t i = first; i <= end; ++i) {
      if (at(i) == "extern" || at(i) == "__device__") texts_[i].clear();
      if (at(i) == "__align__" || at(i) == "alignas" || at(i) == "__attribute__") {
        for (const size_t last = closing(i + 1); i < last; ++i) texts_[i].clear();
        texts_[i].clear();
      } else if (at(i + 1) == "[" && at(i + 2) == "]") {
        name = at(i);
        texts_[i] = fmt::format("(*const& {})", name);
        texts_[i + 1] = texts_[i + 2] = "";
      } else if (!name.empty() && (at(i) == "," || at(i) == ";")) {
        texts_[i] = fmt::format(" = reinterpret_cast<decltype({})>(hone_runtime.shared){}", name, at(i));
        name = {};
      }
    }
    texts_[shared] = "static";
  }

  const std::string& source_;
  std::vector<Token> tokens_;
  std::vector<std::string> texts_;  // what becomes of each token
};

}  // namespace

std::string for_emulator(const std::string& source) { return Rewriter(source).rewrite(); }

}  // namespace hone
