#include "compile/includes.h"

#include <fmt/core.h>

#include <algorithm>

#include "compile/toolkit.h"
#include "model/outcome.h"
#include "model/tokens.h"
#include "support/text.h"

namespace hone {
namespace {

struct Include {
  std::string name;  // empty if it is not written out
  int line = 0;
};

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

bool is_cuda_header(const std::string& name) {
  if (name.empty() || name.starts_with('/') || contains(name, "..")) return false;
  std::error_code ignored;
  return std::ranges::any_of(cuda_include_folders(),
                             [&](const fs::path& folder) { return fs::is_regular_file(folder / name, ignored); });
}

}  // namespace

Headers with_standard_names(Headers headers) {
  for (const char* name : {"cstdint", "stdint.h", "cstddef", "stddef.h", "cfloat", "float.h", "climits", "limits.h",
                           "cmath", "math.h", "cstdio", "stdio.h", "cuda_runtime.h"}) {
    headers.emplace(name, "\n");
  }
  return headers;
}

void check_includes(std::string_view source, const Headers& headers) {
  // A directive can be split over lines anywhere, so the joined text is checked too.
  for (const std::string& text : {std::string(source), replace_all(std::string(source), "\\\n", "")}) {
    for (const Include& include : find_includes(text)) {
      if (headers.contains(include.name) || is_cuda_header(include.name)) continue;
      std::vector<std::string> known;
      for (const auto& [name, content] : headers) {
        if (name.ends_with(".cuh")) known.push_back(name);
      }
      throw Fault(Outcome::compile_error,
                  fmt::format(R"(candidate.cu({}): cannot include "{}": a kernel has only CUDA's headers, hone's and )"
                              "its problem's ({})",
                              include.line, clip(include.name, 100), suggest(include.name, known)));
    }
  }
}

void collect_includes(std::string_view source, const Headers& headers, Headers& used) {
  for (const Include& include : find_includes(source)) {
    const auto header = headers.find(include.name);
    if (header == headers.end() || include.name.starts_with("hone/emulator/")) continue;
    if (used.insert(*header).second) collect_includes(header->second, headers, used);
  }
}

}  // namespace hone
