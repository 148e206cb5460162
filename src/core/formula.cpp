#include "core/formula.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

using Kind = Expression::Kind;

constexpr std::array<std::pair<std::string_view, Kind>, 4> kFunctions{
    {{"min", Kind::min}, {"max", Kind::max}, {"floor", Kind::floor}, {"ceil", Kind::ceil}}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_part(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.'; }

Expression combine(Kind kind, Expression left, Expression right) {
  Expression result{kind};
  result.operands.push_back(std::move(left));
  result.operands.push_back(std::move(right));
  return result;
}

class Parser {
 public:
  Parser(std::string_view formula, const std::vector<std::string>& dims)
      : formula_(formula), rest_(formula), dims_(dims) {}

  Expression parse() {
    if (formula_.size() > kFormulaLengthLimit) {
      refuse(fmt::format("is over the limit of {} characters", kFormulaLengthLimit));
    }
    refuse_foreign_characters();
    Expression result = sum(0);
    if (take(')')) refuse("has a ) that closes nothing");
    if (!rest_.empty()) expected("one of + - * /");
    return result;
  }

 private:
  [[noreturn]] void refuse(const std::string& why) const {
    throw UsageError(R"(the formula "{}" {})", clip(printable(formula_), 80), why);
  }

  [[noreturn]] void expected(std::string_view what) const {
    if (rest_.empty()) refuse(fmt::format("ends where it needs {}", what));
    if (rest_.starts_with('^') || rest_.starts_with('*')) refuse("has a stray * or ^; write a power as n * n");
    if (rest_.starts_with('/') || rest_.starts_with('%')) {
      refuse("has a stray / or %; to divide and round, write floor(n / 2) or ceil(n / 2)");
    }
    refuse(fmt::format(R"(needs {} before "{}")", what, clip(printable(rest_), 20)));
  }

  // Text that was copied from a page often has characters that only look like spaces and operators.
  void refuse_foreign_characters() const {
    if (contains(formula_, "\u00a0") || contains(formula_, "\u202f")) {
      refuse("has a no-break space; type a plain space in its place");
    }
    const auto is_foreign = [](unsigned char c) { return c >= 0x80; };
    const std::string_view from(std::ranges::find_if(formula_, is_foreign), formula_.end());
    if (from.empty()) return;
    refuse(fmt::format(
        "has a character that is not ASCII, {:?}, in column {}; type it again with plain spaces and "
        "+ - * /",
        std::string_view(from.begin(), std::ranges::find_if_not(from, is_foreign)), formula_.size() - from.size() + 1));
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(char symbol) {
    skip_spaces();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // A name or a number. The sign of an exponent, as in 1e-3, belongs to the number.
  std::string word() {
    const bool numeric = !rest_.empty() && (is_digit(rest_[0]) || rest_[0] == '.');
    const auto is_exponent_sign = [&](size_t at) {
      return numeric && (rest_[at] == '-' || rest_[at] == '+') && (rest_[at - 1] == 'e' || rest_[at - 1] == 'E');
    };
    size_t size = 0;
    while (size < rest_.size() && (is_word_part(rest_[size]) || is_exponent_sign(size))) ++size;
    return std::string(std::exchange(rest_, rest_.substr(size)).substr(0, size));
  }

  Expression sum(size_t depth) {
    Expression result = product(depth);
    for (bool plus = take('+'); plus || take('-'); plus = take('+')) {
      result = combine(plus ? Kind::add : Kind::subtract, std::move(result), product(depth));
    }
    return result;
  }

  Expression product(size_t depth) {
    Expression result = factor(depth);
    for (bool times = take('*'); times || take('/'); times = take('*')) {
      result = combine(times ? Kind::multiply : Kind::divide, std::move(result), factor(depth));
    }
    return result;
  }

  Expression factor(size_t depth) {
    if (depth > kFormulaDepthLimit) refuse(fmt::format("is nested over the limit of {} levels", kFormulaDepthLimit));
    if (take('-')) return {Kind::negate, {factor(depth + 1)}};
    if (take('(')) {
      Expression inner = sum(depth + 1);
      if (!take(')')) expected("a )");
      return inner;
    }
    const std::string name = word();
    if (name.empty()) expected("a number, a dimension or a (");
    if (!is_identifier(name)) {
      if (parse_number(name)) return {.kind = Kind::number, .text = name};
      refuse(fmt::format(R"(has "{}", which is not a number; a product needs its *, as in 2 * n)", name));
    }
    if (take('(')) return call(name, depth + 1);
    const auto dim = std::ranges::find(dims_, name);
    if (dim == dims_.end()) {
      refuse(fmt::format(R"(has "{}", which is neither a number nor a dimension ({}))", name, suggest(name, dims_)));
    }
    return {.kind = Kind::dimension, .text = name, .dim = static_cast<size_t>(dim - dims_.begin())};
  }

  Expression call(const std::string& name, size_t depth) {
    const auto* function = std::ranges::find_if(kFunctions, [&](const auto& known) { return known.first == name; });
    if (function == kFunctions.end()) {
      refuse(fmt::format(R"(calls "{}", and the functions are min, max, floor and ceil)", name));
    }
    Expression result{function->second, {sum(depth)}};
    while (take(',')) result.operands.push_back(sum(depth));
    // YAML splits an unquoted [min(m, n)] at the comma, and the first half arrives here.
    if (!take(')')) expected(rest_.empty() ? "a ); in a list in [ ], put quotes around a formula with a comma" : "a )");
    const bool rounds = result.kind == Kind::floor || result.kind == Kind::ceil;
    if (rounds != (result.operands.size() == 1)) {
      refuse(fmt::format("must give {} {}", name, rounds ? "one value" : "two values or more"));
    }
    return result;
  }

  std::string_view formula_, rest_;
  const std::vector<std::string>& dims_;
};

}  // namespace

bool Expression::uses(size_t dimension) const {
  if (kind == Kind::dimension) return dim == dimension;
  return std::ranges::any_of(operands, [&](const Expression& operand) { return operand.uses(dimension); });
}

Expression parse_formula(std::string_view formula, const std::vector<std::string>& dims) {
  return Parser(formula, dims).parse();
}

}  // namespace hone
