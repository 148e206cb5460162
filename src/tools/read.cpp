#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/includes.h"
#include "support/error.h"
#include "support/text.h"
#include "tools/reports.h"
#include "tools/tools.h"

namespace hone::tools {
namespace {

constexpr size_t kMostFound = 60;
constexpr int kListedAttempts = 8;

Headers files_by_name(const Candidate& candidate) {
  Headers files = candidate.headers;
  files[kMainFile] = candidate.source;
  return files;
}

// What a kernel may include, without the emulator's insides and what only the checker uses.
Headers library_of(const Problem& problem) {
  Headers library = problem.headers;
  std::erase_if(library, [&](const auto& header) {
    const std::string& name = header.first;
    if (!name.starts_with("hone/")) return problem.checker.headers.contains(name);
    return name.starts_with("hone/judge/") || name.starts_with("hone/emulator/") || name.starts_with("hone/std/") ||
           name == "hone/problem.cuh";
  });
  return library;
}

std::vector<std::string> names_in(const Headers& files) {
  const auto names = std::views::keys(files);
  return {names.begin(), names.end()};
}

// An agent is given nothing of the ledger but what its prompt says.
bool may_read_attempts(const ToolInput& input) { return input.episode.api != "agent"; }

std::string attempt_lines(const Ledger& ledger, const std::vector<AttemptId>& ids) {
  std::string text;
  for (const Attempt& attempt : ledger.summaries(ids)) {
    text += fmt::format("#{} {}: {} [{}]\n", number(attempt.id), to_string(attempt.verdict.outcome),
                        clip(replace_all(attempt.verdict.detail, "\n", " "), 160), clip(attempt.proposal.idea, 160));
  }
  return text;
}

std::string listing(const ToolInput& input) {
  const auto& [ledger, problem, bench, compiler, tester, emulator] = input.context;
  std::string own;
  for (const auto& [name, text] : files_of(input.draft))
    own += fmt::format("{} ({} lines)\n", name, split_lines(text).size());
  std::string text = section("The draft's files:", own) +
                     section("Headers that it may include:", join(names_in(library_of(problem)), ", "));
  if (!may_read_attempts(input)) return text;
  std::string champions;
  for (const Champion& champion : ledger.champions(bench)) {
    champions += fmt::format("#{} at {}: {}\n", number(champion.attempt), to_string(champion.shape),
                             format_time(champion.time, bench.emulated));
  }
  const Found latest =
      ledger.search({.bench = bench.id, .shape = input.turn.shape, .proposer = "model", .limit = kListedAttempts});
  return text + section("The champions:", champions) +
         section("The latest attempts at this shape:", attempt_lines(ledger, latest.ids));
}

std::string verdict_text(const Attempt& attempt) {
  const Verdict& verdict = attempt.verdict;
  const Candidate& candidate = attempt.proposal.candidate;
  std::string text = fmt::format("#{} [{}]\n{}: {}\n", number(attempt.id), attempt.proposal.idea,
                                 to_string(verdict.outcome), clip(verdict.detail, 2000));
  for (const ShapeResult& result : verdict.shapes) {
    text += fmt::format("{}: {}\n", to_string(result.shape), format_time(result.time, attempt.emulated, result.error));
  }
  return text + section("Its files:", candidate.source.empty() ? "" : join(names_in(files_by_name(candidate)), ", ")) +
         section("Its knobs:", to_string(candidate.knobs)) + section("Its kernels:", kernel_lines(verdict.kernels)) +
         section("Its log:", verdict.log);
}

std::string lines_with(const Headers& files, const std::string& wanted) {
  std::vector<std::string> found;
  for (const auto& [name, text] : files) {
    const std::vector<std::string> lines = split_lines(text);
    for (size_t i = 0; i < lines.size(); ++i) {
      if (contains(lines[i], wanted)) found.push_back(fmt::format("{}:{}\t{}", name, i + 1, clip(lines[i], 200)));
    }
  }
  const size_t count = found.size();
  found.resize(std::min(count, kMostFound));
  return fmt::format("Lines with that text: {}\n{}", count, join(found, "\n"));
}

}  // namespace

ToolResult read(const ToolInput& input) {
  const ToolArguments& arguments = input.arguments;
  const std::string file = arguments.word("file"), wanted = arguments.word("find");
  Headers files;
  if (const int64_t id = arguments.integer("attempt").value_or(0); id != 0) {
    if (!may_read_attempts(input)) throw UsageError("earlier attempts cannot be read in this episode");
    const Attempt attempt = input.context.ledger.attempt(AttemptId{id});
    if (file.empty() && wanted.empty()) return {.text = verdict_text(attempt)};
    files = files_by_name(attempt.proposal.candidate);
  } else {
    if (file.empty() && wanted.empty()) return {.text = listing(input)};
    files = files_by_name(input.draft);
    files.merge(library_of(input.context.problem));
  }
  if (file.empty()) return {.text = lines_with(files, wanted)};
  const std::string name = files.contains(file) ? file : "hone/" + file;
  if (!files.contains(name)) {
    throw UsageError(R"(there is no file "{}" among the kernel's and the library's; `read` alone lists them)",
                     clip(file, 100));
  }
  if (!wanted.empty()) return {.text = lines_with({{name, files.at(name)}}, wanted)};
  return {.text = page_of(name, split_lines(files.at(name)), arguments.integer("from_line").value_or(1))};
}

}  // namespace hone::tools
