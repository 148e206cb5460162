#include "problem/candidate_files.h"

#include "core/includes.h"

namespace hone {
namespace {

// Reads into `beside` the headers that the candidate includes and `folder` has. False if there was none left to read.
bool read_more_headers(const fs::path& folder, const Candidate& candidate, Headers& beside) {
  const size_t known = beside.size();
  for (const auto& [file, text] : files_of(candidate)) {
    for (const Include& include : find_includes(text)) {
      for (const fs::path& place : {fs::path(file).parent_path() / include.name, fs::path(include.name)}) {
        const std::string name = place.lexically_normal();
        std::error_code absent;
        if (!is_header_name(name) || beside.contains(name) || !fs::is_regular_file(folder / name, absent)) continue;
        beside[name] = read_text(folder / name, kSourceLimit);
      }
    }
  }
  return beside.size() > known;
}

}  // namespace

Candidate read_candidate(const fs::path& file, const Problem& problem) {
  const std::string source = read_text(file, kSourceLimit);
  for (Headers beside;;) {
    Candidate candidate = with_headers({.source = source, .headers = beside}, problem.headers);
    if (beside.size() > kHeaderLimit || !read_more_headers(file.parent_path(), candidate, beside)) return candidate;
  }
}

}  // namespace hone
