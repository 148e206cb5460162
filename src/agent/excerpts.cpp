#include "agent/excerpts.h"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <string>
#include <vector>

#include "core/includes.h"
#include "core/tokens.h"
#include "support/text.h"

namespace hone {
namespace {

using Names = std::set<std::string_view>;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

// Whether the token at `i` stands where a declaration has its name. Without a parser this is a guess.
bool is_declared(const std::vector<Token>& tokens, size_t i, bool outermost) {
  if (i < 2 || i + 1 == tokens.size() || tokens[i].kind != Token::Kind::word || tokens[i].text.starts_with("__") ||
      is_among(tokens[i].text, {"alignas", "decltype", "operator", "requires", "static_assert"})) {
    return false;
  }
  const std::string_view before = tokens[i - 1].text;
  const std::string_view after = tokens[i + 1].text;
  const bool after_word = tokens[i - 1].kind == Token::Kind::word && !is_among(before, {"return", "else", "namespace"});
  const bool after_sign = is_among(before, {"*", "&", ">", ")", ","});
  if (outermost) return (after_word || after_sign) && is_among(after, {"(", "=", "{", "[", ";"});
  // Within a function, `a * b;` is a product, unless a is a type.
  const bool is_pointer =
      is_among(before, {"*", "&"}) &&
      is_among(tokens[i - 2].text, {"float", "double", "int", "char", "void", "auto", "const", ">"});
  return ((after_word || is_pointer) && is_among(after, {"(", "=", "{", "[", ";", ",", ")", ">", ":"})) ||
         (after_sign && after == "=");
}

// The names that code declares outside of all functions and types, or also `within` them.
void add_declared(std::string_view code, bool within, Names& names) {
  const std::vector<Token> tokens = code_tokens(code);
  int depth = 0;
  bool in_value = false;
  bool in_directive = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    const auto earlier = [&](size_t steps) { return i >= steps ? tokens[i - steps].text : ""; };
    if (tokens[i].starts_line) in_directive = text == "#";
    if (text == "(" || (text == "{" && earlier(1) != "namespace" && earlier(2) != "namespace")) ++depth;
    if (text == ")" || text == "}") depth = std::max(depth - 1, 0);
    if (depth == 0 && is_among(text, {"=", ",", ";", "}", ">"})) in_value = text == "=";
    const bool outermost = depth == 0 && !in_value && !in_directive && is_declared(tokens, i, true);
    if (outermost || earlier(1) == "define" || earlier(2) == "HONE_KNOB" || (within && is_declared(tokens, i, false))) {
      names.insert(text);
    }
  }
}

bool includes_own_header(std::string_view code) {
  return std::ranges::any_of(find_includes(code), [](const Include& include) {
    return include.name.ends_with(".cuh") && !include.name.starts_with("hone/");
  });
}

// Where all kernels are in headers, the main file is little more than its plan.
bool repeats_plan_without_its_headers(std::string_view part, std::string_view whole) {
  const size_t plan = part.rfind("HONE_PLAN");
  return plan != std::string_view::npos && !contains(part, "__global__") && contains(whole, trim(part.substr(plan))) &&
         includes_own_header(whole) && !includes_own_header(part);
}

}  // namespace

bool has_plan(std::string_view code) {
  if (!contains(code, "HONE_PLAN")) return false;
  const std::vector<Token> tokens = code_tokens(code);
  const auto opens_plan = [](const Token& a, const Token& b) { return a.text == "HONE_PLAN" && b.text == "("; };
  return std::ranges::adjacent_find(tokens, opens_plan) != tokens.end();
}

bool omits_code(std::string_view code, std::string_view original) {
  std::vector<std::string> remarks = split_lines(code);
  std::erase_if(remarks, [](const std::string& line) {
    const std::string text = replace_all(lowercase(trim(line)), "…", "...");
    const bool is_comment = text.starts_with("//") || text.starts_with("/*");
    const auto says = [&](std::string_view words) { return contains(text, words); };
    const bool stays = says("unchanged") || says("as before") || says("the same");
    const bool omits = says("...") ? stays || says("existing") || says("rest of") : stays && says("rest of");
    return text != "..." && !(is_comment && omits);
  });
  if (remarks.empty()) return false;
  const std::vector<std::string> lines = split_lines(original);
  const std::set<std::string> known(lines.begin(), lines.end());
  return std::ranges::any_of(remarks, [&](const std::string& line) { return !known.contains(line); });
}

bool is_excerpt(const Candidate& part, std::string_view whole) {
  if (omits_code(part.source, whole)) return true;
  if (find_includes(part.source).empty() && !find_includes(whole).empty()) return true;
  if (repeats_plan_without_its_headers(part.source, whole)) return true;
  Names lent;
  Names own{"HONE_PLAN", "HONE_KNOB"};
  add_declared(whole, false, lent);
  add_declared(part.source, true, own);
  for (const auto& [name, text] : part.headers) add_declared(text, false, own);

  const std::vector<Token> tokens = code_tokens(part.source);
  bool in_include = false;
  for (size_t i = 1; i < tokens.size(); ++i) {
    in_include = (in_include && !tokens[i].starts_line) || tokens[i].text == "include";
    std::string_view name = tokens[i].text;
    if (i > 1 && tokens[i - 2].text == "kernel" && name.starts_with('"')) {  // as in kernel("scale<4>")
      name = name.substr(1, name.find_first_of("<\"", 1) - 1);
    }
    if (!in_include && tokens[i - 1].text != "." && lent.contains(name) && !own.contains(name)) return true;
  }
  return false;
}

}  // namespace hone
