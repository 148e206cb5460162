#include "compile/includes.h"

#include <fmt/core.h>

#include <algorithm>

#include "compile/toolkit.h"
#include "core/includes.h"
#include "core/outcome.h"
#include "support/text.h"

namespace hone {
namespace {

bool is_cuda_header(const std::string& name) {
  if (name.empty() || name.starts_with('/') || contains(name, "..")) return false;
  std::error_code ignored;
  return std::ranges::any_of(cuda_include_folders(),
                             [&](const fs::path& folder) { return fs::is_regular_file(folder / name, ignored); });
}

std::string name_in_full(std::string_view source, std::string_view file, const Headers& headers,
                         const std::string& prefix) {
  if (prefix.empty() && !contains(file, "/") && !contains(source, "./")) return std::string(source);
  std::vector<std::string> lines = split(source, '\n');
  for (const Include& include : find_includes(source)) {
    const std::optional<std::string> full = resolve_include(include.name, file, headers);
    if (!full || prefix + *full == include.name) continue;
    std::string& line = lines.at(static_cast<size_t>(include.line - 1));
    for (const std::string& written : {'"' + include.name + '"', '<' + include.name + '>'}) {
      line = replace_all(line, written, '<' + prefix + *full + '>');
    }
  }
  return join(lines, "\n");
}

}  // namespace

Candidate with_full_includes(const Candidate& candidate, const std::string& prefix) {
  Candidate result{name_in_full(candidate.source, kMainFile, candidate.headers, prefix), candidate.knobs};
  for (const auto& [name, text] : candidate.headers)
    result.headers[name] = name_in_full(text, name, candidate.headers, prefix);
  return result;
}

void check_includes(const Candidate& candidate, const Headers& interface, const Headers& library) {
  if (candidate.headers.size() > kHeaderLimit) {
    throw Fault(Outcome::compile_error, fmt::format("the kernel has over {} headers", kHeaderLimit));
  }
  for (const auto& [name, text] : candidate.headers) {
    const auto below = candidate.headers.lower_bound(name + "/");
    const bool is_folder = below != candidate.headers.end() && below->first.starts_with(name + "/");
    if (is_header_name(name) && !is_folder && !interface.contains(name) && !is_cuda_header(name)) continue;
    throw Fault(Outcome::compile_error, fmt::format(R"(a kernel's own header cannot be named "{}")", clip(name, 100)));
  }
  for (const auto& [file, source] : files_of(candidate)) {
    // A directive can be split over lines anywhere, so the joined text is checked too.
    for (const std::string& text : {std::string(source), replace_all(std::string(source), "\\\n", "")}) {
      for (const Include& include : find_includes(text)) {
        if (resolve_include(include.name, file, candidate.headers) || interface.contains(include.name) ||
            is_cuda_header(include.name))
          continue;
        std::vector<std::string> known;
        for (const auto& [name, content] : library) {
          if (name.ends_with(".cuh")) known.push_back(name);
        }
        throw Fault(Outcome::compile_error,
                    fmt::format(R"({}({}): cannot include "{}": a kernel has only CUDA's headers, hone's and )"
                                "its problem's ({})",
                                file, include.line, clip(include.name, 100), suggest(include.name, known)));
      }
    }
  }
}

}  // namespace hone
