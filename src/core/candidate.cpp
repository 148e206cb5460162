#include "core/candidate.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/outcome.h"
#include "core/tokens.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/text.h"

namespace hone {
namespace {

std::optional<int64_t> parse_knob_value(std::string_view text) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  const auto value = parse_integer(text);
  const bool fits = value && *value >= std::numeric_limits<int>::min() && *value <= std::numeric_limits<int>::max();
  return fits ? value : std::nullopt;
}

// `text` is what follows HONE_KNOB, without spaces: "(name,initial,{a,b})".
std::optional<Knob> parse_knob(std::string text) {
  text = replace_all(text, ",}", "}");
  const size_t brace = text.find(",{");
  if (!text.starts_with('(') || !text.ends_with("})") || brace == std::string::npos) return std::nullopt;
  const std::vector<std::string> head = split(text.substr(1, brace - 1), ',');
  if (head.size() != 2 || !is_identifier(head[0])) return std::nullopt;

  Knob knob{.name = head[0]};
  for (const std::string& field : split(text.substr(brace + 2, text.size() - brace - 4) + "," + head[1], ',')) {
    const auto value = parse_knob_value(field);
    if (!value) return std::nullopt;
    if (std::ranges::count(knob.choices, *value) == 0) knob.choices.push_back(*value);
    knob.initial = *value;
  }
  return knob;
}

void add_knobs(std::string_view file, std::string_view source, std::vector<Knob>& knobs) {
  if (!contains(source, "HONE_KNOB")) return;
  const std::vector<Token> tokens = code_tokens(source);
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].text != "HONE_KNOB") continue;
    const int line = tokens[i].line;
    const auto refuse = [&](const std::string& why) {
      return Fault(Outcome::compile_error, fmt::format("{}({}): {}", file, line, why));
    };
    std::string text;
    while (i + 1 < tokens.size() && !text.ends_with(')')) text += tokens[++i].text;
    if (std::cmp_greater(std::ranges::count(text, ','), kKnobChoiceLimit + 1)) {
      throw refuse(fmt::format("a knob can have at most {} values", kKnobChoiceLimit));
    }
    const std::optional<Knob> knob = parse_knob(text);
    if (!knob) throw refuse("write a knob with plain integers, as in HONE_KNOB(kPanel, 64, {32, 64, 128})");
    if (knobs.size() == kKnobLimit) throw refuse(fmt::format("a kernel can have at most {} knobs", kKnobLimit));
    knobs.push_back(*knob);
  }
}

}  // namespace

std::vector<std::pair<std::string_view, std::string_view>> files_of(const Candidate& candidate) {
  std::vector<std::pair<std::string_view, std::string_view>> files{{kMainFile, candidate.source}};
  files.insert(files.end(), candidate.headers.begin(), candidate.headers.end());
  return files;
}

std::vector<Knob> declared_knobs(const Candidate& candidate) {
  std::vector<Knob> knobs;
  for (const auto& [name, text] : files_of(candidate)) add_knobs(name, text, knobs);
  return knobs;
}

KnobValues resolve_knobs(const Candidate& candidate) {
  KnobValues values;
  for (const Knob& knob : declared_knobs(candidate)) {
    const auto given = candidate.knobs.find(knob.name);
    const bool offered = given != candidate.knobs.end() && std::ranges::count(knob.choices, given->second) > 0;
    values[knob.name] = offered ? given->second : knob.initial;
  }
  return values;
}

KnobValues inherited_knobs(const Candidate& parent, Candidate child) {
  try {
    child.knobs = resolve_knobs({child.source, {}, child.headers});
    const KnobValues defaults =
        parent.knobs.empty() ? KnobValues() : resolve_knobs({parent.source, {}, parent.headers});
    for (auto& [name, value] : child.knobs) {
      if (defaults.contains(name) && defaults.at(name) == value && parent.knobs.contains(name))
        value = parent.knobs.at(name);
    }
    return resolve_knobs(child);
  } catch (const Fault&) {
    return {};  // the compile stage reports the malformed knob
  }
}

void check_knobs(const Candidate& candidate) {
  if (candidate.knobs.empty()) return;
  const std::vector<Knob> knobs = declared_knobs(candidate);
  std::vector<std::string> names;
  std::ranges::transform(knobs, std::back_inserter(names), &Knob::name);
  for (const auto& [name, value] : candidate.knobs) {
    const auto knob = std::ranges::find(knobs, name, &Knob::name);
    if (knob == knobs.end()) throw UsageError(R"(the kernel has no knob "{}" ({}))", name, suggest(name, names));
    if (std::ranges::count(knob->choices, value) == 0) {
      throw UsageError("the knob {} takes {}, not {}", name, fmt::join(knob->choices, ", "), value);
    }
  }
}

std::string to_string(const KnobValues& knobs) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : knobs) parts.push_back(fmt::format("{}={}", name, value));
  return join(parts, " ");
}

std::string normalized_code(std::string_view source) {
  std::string code;
  bool in_directive = false;
  char last = ' ';
  for (const Token& token : code_tokens(source)) {
    // Layout means something in a directive, and between operators that would merge: a - -b is not a--b.
    const bool ends_directive = in_directive && token.starts_line;
    if (token.starts_line) in_directive = token.text == "#";
    const bool would_merge = token.text[0] == last && contains("+-&|", token.text);
    if (ends_directive) code += '\n';
    if (!token.starts_line && token.after_space && (would_merge || (in_directive && token.text == "("))) code += ' ';
    code.append(token.text).push_back('\0');
    last = token.text.back();
  }
  return code;
}

std::string fingerprint(const Candidate& candidate) {
  std::string files;
  for (const auto& [name, text] : files_of(candidate))
    files += fmt::format("{} {}\n", name, content_hash({normalized_code(text)}));
  try {
    return content_hash({files, to_string(resolve_knobs(candidate))});
  } catch (const Fault&) {
    return content_hash({files});  // the compile stage reports the malformed knob
  }
}

}  // namespace hone
