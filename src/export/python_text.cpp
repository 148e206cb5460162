#include "export/python_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <iterator>

#include "core/element.h"
#include "core/formula_value.h"
#include "core/tokens.h"
#include "support/text.h"

namespace hone {
namespace {

using Kind = Expression::Kind;

constexpr std::string_view kPlanFormat =
#include "export/plan_format.cuh.inc"
    ;

std::string upper_snake_case(std::string_view name) {
  std::string result;
  for (const unsigned char c : name) {
    if (std::isupper(c) != 0 && !result.empty()) result += '_';
    result += static_cast<char>(std::toupper(c));
  }
  return result;
}

bool is_sum(const Expression& expression) { return expression.kind == Kind::add || expression.kind == Kind::subtract; }

std::string operand(const Expression& expression) {
  return is_sum(expression) ? "(" + python_expression(expression) + ")" : python_expression(expression);
}

std::string python_number(const Expression& number) {
  const auto [numerator, denominator] = exact_value(number, {}).value();
  return denominator == 1 ? std::to_string(numerator) : fmt::format("Fraction({}, {})", numerator, denominator);
}

std::string python_call(std::string_view function, const std::vector<Expression>& operands) {
  std::vector<std::string> values;
  std::ranges::transform(operands, std::back_inserter(values), python_expression);
  return fmt::format("{}({})", function, join(values, ", "));
}

}  // namespace

// fmt's escapes are all Python's too.
std::string python_string(std::string_view text) { return fmt::format("{:?}", text); }

std::string python_long_string(std::string_view text) {
  // Python would change a carriage return and refuse a NUL, and popcorn obeys a directive on any line of a file.
  const bool is_plain = printable(text) == text && !contains(text, "\r") && !contains(lowercase(text), "!popcorn");
  if (!is_plain) return python_string(text);
  if (text.ends_with('\n') && !contains(text, "'''")) return fmt::format("r'''{}'''", text);
  return "'''" + replace_all(replace_all(std::string(text), "\\", "\\\\"), "'", "\\'") + "'''";
}

std::string python_list(const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  std::ranges::transform(texts, std::back_inserter(items), python_string);
  return "[" + join(items, ", ") + "]";
}

std::string python_list(const std::vector<int64_t>& numbers) { return fmt::format("[{}]", fmt::join(numbers, ", ")); }

std::string python_name(const std::string& name) {
  // Python's keywords, and the names that an entry point's body uses.
  constexpr std::string_view kReserved =
      " and as assert async await break class continue def del elif else except finally for from global if import in "
      "is lambda nonlocal not or pass raise return try while with yield None True False outputs SOLVER ";
  return contains(kReserved, " " + name + " ") ? name + "_" : name;
}

std::string python_comment(std::string_view text) { return "# " + replace_all(printable(text), "\n", " "); }

std::string python_expression(const Expression& expression) {
  const std::vector<Expression>& operands = expression.operands;
  switch (expression.kind) {
    case Kind::number:
      return python_number(expression);
    case Kind::dimension:
      return fmt::format("d[{}]", python_string(expression.text));
    case Kind::negate:
      return "-" + operand(operands[0]);
    case Kind::add:
      return python_expression(operands[0]) + " + " + operand(operands[1]);
    case Kind::subtract:
      return python_expression(operands[0]) + " - " + operand(operands[1]);
    case Kind::multiply:
      return operand(operands[0]) + " * " + operand(operands[1]);
    case Kind::divide:
      return fmt::format("{} / Fraction({})", operand(operands[0]), python_expression(operands[1]));
    case Kind::min:
      return python_call("min", operands);
    case Kind::max:
      return python_call("max", operands);
    default:
      return python_call(expression.kind == Kind::floor ? "math.floor" : "math.ceil", operands);
  }
}

std::string python_plan_format() {
  const std::vector<Token> tokens = code_tokens(kPlanFormat);
  std::string constants, classes;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view word = tokens[i].text;
    if (word == "constexpr") {  // constexpr Word kName = value;
      constants += fmt::format("{} = {}\n", upper_snake_case(tokens.at(i + 2).text.substr(1)), tokens.at(i + 4).text);
    }
    if (word != "class" && word != "struct") continue;
    const bool is_enum = word == "class";
    classes += fmt::format("\n\nclass {}({}):\n", tokens.at(++i).text, is_enum ? "enum.IntEnum" : "NamedTuple");
    for (int code = 0; tokens.at(++i).text != "}";) {
      const std::string_view name = tokens[i].text;
      if (!is_identifier(name) || name == "Word") continue;
      classes +=
          is_enum ? fmt::format("    {} = {}\n", upper_snake_case(name), code++) : fmt::format("    {}: int\n", name);
    }
  }
  std::vector<size_t> bytes;
  std::ranges::transform(kElements, std::back_inserter(bytes), &ElementTraits::bytes);
  std::vector<std::string> types;
  for (const ElementTraits& element : kElements) types.push_back(fmt::format("torch.{}", element.torch));
  return fmt::format(
      "import enum\nfrom typing import NamedTuple\n\n# From hone/plan_format.cuh, which describes them.\n"
      "{}ELEMENT_BYTES = [{}]\nELEMENT_TYPES = {}\n{}",
      constants, fmt::join(bytes, ", "), python_list(types), classes);
}

}  // namespace hone
