#include "compile/ptx.h"

#include <algorithm>
#include <map>

#include "core/tokens.h"
#include "support/text.h"

namespace hone {
namespace {

// The tokens of each function's body, each with a space on both sides. PTX has the comments and strings of C++.
std::map<std::string, std::string> bodies_of(std::string_view ptx) {
  std::map<std::string, std::string> bodies;
  std::string name;
  int braces = 0, parentheses = 0;
  bool name_follows = false;
  for (const Token& token : code_tokens(ptx)) {
    braces += static_cast<int>(token.text == "{") - static_cast<int>(token.text == "}");
    parentheses += static_cast<int>(token.text == "(") - static_cast<int>(token.text == ")");
    if (braces > 0) {
      if (!name.empty()) bodies.try_emplace(name, " ").first->second.append(token.text).append(" ");
    } else if (token.text == "}" || token.text == ";") {
      name.clear();
    } else if (name_follows && parentheses == 0 && token.kind == Token::Kind::word) {
      name = token.text;
      name_follows = false;
    } else if (token.text == "entry" || token.text == "func") {
      name_follows = true;
    }
  }
  return bodies;
}

}  // namespace

std::vector<std::string> functions_that_reach(std::string_view ptx, std::string_view instruction) {
  if (!contains(ptx, instruction)) return {};
  const std::map<std::string, std::string> bodies = bodies_of(ptx);
  std::vector<std::string> found{replace_all(std::string(instruction), ".", " . ")};
  for (size_t next = 0; next < found.size(); ++next) {
    const std::string wanted = " " + found[next] + " ";
    for (const auto& [name, body] : bodies) {
      if (contains(body, wanted) && std::ranges::count(found, name) == 0) found.push_back(name);
    }
  }
  return {found.begin() + 1, found.end()};
}

}  // namespace hone
