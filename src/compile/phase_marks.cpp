#include "compile/phase_marks.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "core/outcome.h"
#include "core/program.h"
#include "core/tokens.h"

namespace hone {
namespace {

constexpr const char* kProfiler = "hone/profiler.cuh";

bool starts_with_mark(std::span<const Token> tokens) {
  return tokens.size() >= 4 && tokens[0].text == "HONE_PHASE" && tokens[1].text == "(" &&
         tokens[2].text.starts_with('"') && tokens[3].text == ")";
}

size_t number_phase(std::vector<std::string>& phases, std::string_view literal) {
  const std::string_view name = literal.substr(1, literal.size() - 2);
  const auto number = static_cast<size_t>(std::ranges::find(phases, name) - phases.begin());
  if (number == kMostPhases) {
    throw Fault(Outcome::compile_error, fmt::format("HONE_PHASE has over {} different names", kMostPhases - 1));
  }
  if (number == phases.size()) phases.emplace_back(name);
  return number;
}

std::string with_active_marks(std::string_view source, std::vector<std::string>& phases) {
  const std::vector<Token> tokens = code_tokens(source);
  std::string result;
  const char* copied = source.data();
  const auto replace = [&](const Token& token, std::string_view text) {
    result.append(copied, &token.text.front()).append(text);
    copied = &token.text.back() + 1;
  };
  bool in_directive = false, body_follows = false;
  int parentheses = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.starts_line) {
      body_follows = body_follows && !in_directive;  // as after `#define KERNEL __global__`
      in_directive = token.text == "#";
    }
    parentheses += static_cast<int>(token.text == "(") - static_cast<int>(token.text == ")");
    if (token.text == "__global__") {
      body_follows = true;
      parentheses = 0;
    } else if (body_follows && parentheses == 0 && (token.text == "{" || token.text == ";")) {
      if (token.text == "{") replace(token, "{ ::hone::detail::PhaseClock hone_phase_clock;");
      body_follows = false;
    } else if (starts_with_mark(std::span(tokens).subspan(i))) {
      replace(token, "::hone::detail::enter_phase");
      replace(tokens[i + 2], std::to_string(number_phase(phases, tokens[i + 2].text)));
    }
  }
  return result.append(copied, source.data() + source.size());
}

}  // namespace

MarkedCandidate activate_marks(const Candidate& candidate, const Headers& library) {
  MarkedCandidate marked{candidate, {"before the first mark"}};
  marked.candidate.source = fmt::format("#define HONE_MOST_PHASES {}\n#include <{}>\n#line 1 \"{}\"\n{}", kMostPhases,
                                        kProfiler, kMainFile, with_active_marks(candidate.source, marked.phases));
  for (auto& [name, text] : marked.candidate.headers) text = with_active_marks(text, marked.phases);
  marked.candidate.headers[kProfiler] = library.at(kProfiler);
  return marked;
}

bool has_marks(const Candidate& candidate) {
  return std::ranges::any_of(files_of(candidate), [](const auto& file) {
    return std::ranges::count(code_tokens(file.second), "HONE_PHASE", &Token::text) > 0;
  });
}

}  // namespace hone
