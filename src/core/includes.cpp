#include "core/includes.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <utility>

#include "core/tokens.h"
#include "support/text.h"

namespace hone {
namespace {

// Where an include may lead, in the order in which compilers look.
std::array<std::string, 2> places_of(const std::string& name, std::string_view from) {
  return {(std::filesystem::path(from).parent_path() / name).lexically_normal(), name};
}

}  // namespace

std::vector<Include> find_includes(std::string_view source) {
  const std::vector<Token> tokens = code_tokens(source);
  std::vector<Include> includes;
  for (size_t i = 1; i < tokens.size(); ++i) {
    const std::string_view word = tokens[i].text;
    const bool directive =
        tokens[i - 1].text == "#" || (i > 1 && tokens[i - 1].text == ":" && tokens[i - 2].text == "%");
    if (!directive || !(word == "include" || word == "include_next" || word == "import" || word == "embed")) continue;
    std::string name;
    for (size_t j = i + 1; j < tokens.size() && !tokens[j].starts_line; ++j) name += tokens[j].text;
    const bool written_out = (name.starts_with('<') && name.ends_with('>')) || (name.size() > 1 && name[0] == '"');
    includes.push_back({written_out ? name.substr(1, name.size() - 2) : "", tokens[i].line});
  }
  return includes;
}

std::optional<std::string> resolve_include(const std::string& name, std::string_view from, const Headers& headers) {
  for (const std::string& place : places_of(name, from)) {
    if (headers.contains(place)) return place;
  }
  return std::nullopt;
}

bool is_interface_header(std::string_view name) {
  constexpr std::array kInterface{"hone/prelude.cuh", "hone/plan.cuh",  "hone/plan_format.cuh",
                                  "hone/steps.cuh",   "hone/types.cuh", "hone/io.cuh"};
  return std::ranges::count(kInterface, name) > 0 || name.starts_with("hone/emulator/") ||
         name.starts_with("hone/std/");
}

bool is_header_name(std::string_view name) {
  const auto is_plain = [](const std::string& part) {
    return !part.empty() && part.front() != '.' && std::ranges::all_of(part, [](unsigned char c) {
      return std::isalnum(c) != 0 || c >= 0x80 || contains("_-.+ ", std::string(1, static_cast<char>(c)));
    });
  };
  return name.size() <= 200 && (name.ends_with(".cuh") || name.ends_with(".h")) && !is_interface_header(name) &&
         std::ranges::all_of(split(name, '/'), is_plain);
}

Candidate with_headers(Candidate candidate, const Headers& available) {
  const Headers own = std::exchange(candidate.headers, {});
  std::vector<std::pair<std::string_view, std::string_view>> unread = files_of(candidate);
  while (!unread.empty()) {
    const auto [file, text] = unread.back();
    unread.pop_back();
    for (const Include& include : find_includes(text)) {
      const Headers& holder = resolve_include(include.name, file, own) ? own : available;
      const std::optional<std::string> name = resolve_include(include.name, file, holder);
      if (!name || is_interface_header(*name)) continue;
      const auto [header, is_new] = candidate.headers.try_emplace(*name, holder.at(*name));
      if (is_new) unread.emplace_back(*header);
    }
  }
  return candidate;
}

}  // namespace hone
