#include "commands/save.h"

#include <algorithm>
#include <set>

#include "commands/adopt_attempt.h"
#include "commands/best.h"
#include "core/tokens.h"
#include "problem/folder.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

AttemptId champion_to_save(Project& project, const SaveRequest& request) {
  const std::optional<Shape> shape = request.shape ? std::optional(project.shape(*request.shape)) : std::nullopt;
  std::set<AttemptId> ids;
  for (const Champion& champion : best(project).champions) {
    if (shape.value_or(champion.shape) == champion.shape) ids.insert(champion.attempt);
  }
  if (ids.size() == 1) return *ids.begin();
  throw UsageError("there are {} champions to choose from; give an attempt's number or --shape, as `{}` lists them",
                   ids.size(), project.command_line("best"));
}

// HONE_KNOB ( name , default , ...
std::string with_defaults(const std::string& text, const KnobValues& changes) {
  const std::vector<Token> tokens = code_tokens(text);
  std::string result;
  const char* copied = text.data();
  for (size_t i = 0; i + 5 < tokens.size(); ++i) {
    const auto change = changes.find(std::string(tokens[i + 2].text));
    if (tokens[i].text != "HONE_KNOB" || change == changes.end()) continue;
    result.append(copied, tokens[i + 4].text.begin()).append(std::to_string(change->second));
    copied =
        std::ranges::find(tokens.begin() + static_cast<ptrdiff_t>(i) + 4, tokens.end(), ",", &Token::text)->text.data();
  }
  return result.append(copied, text.data() + text.size());
}

Candidate with_defaults(Candidate candidate) {
  KnobValues changes = resolve_knobs(candidate);
  for (const Knob& knob : declared_knobs(candidate)) {
    if (changes.contains(knob.name) && changes.at(knob.name) == knob.initial) changes.erase(knob.name);
  }
  candidate.source = with_defaults(candidate.source, changes);
  for (auto& [name, text] : candidate.headers) text = with_defaults(text, changes);
  return candidate;
}

// An upgrade would replace an installed hone's own problems, so the user gets a copy.
fs::path writable_folder(Project& project) {
  fs::path folder = find_problem(project.settings().problem);
  if (!data_root().string().ends_with("share/hone") || !fs::equivalent(folder / "..", data_root() / "kernels"))
    return folder;
  fs::path own = fs::path("kernels") / folder.filename();
  fs::create_directories(own);
  fs::copy(folder, own, fs::copy_options::recursive);
  return own;
}

// The entries go first in their tier, since of those for one shape the first is preferred. The user's comments stay.
void list_as_champion(const fs::path& folder, const std::string& tier, const std::string& file,
                      const std::vector<Shape>& shapes) {
  const fs::path path = folder / "champions.yaml";
  const std::string before = fs::exists(path) ? read_text(path) : "";
  std::vector<std::string> lines = split_lines(before);
  auto heading = std::ranges::find_if(lines, [&](const std::string& line) { return line.starts_with(tier + ":"); });
  if (heading == lines.end()) heading = lines.insert(heading, tier + ":");
  const auto item =
      std::find_if(heading, lines.end(), [](const std::string& line) { return trim(line).starts_with('-'); });
  const std::string indent = item != lines.end() ? item->substr(0, item->find('-')) : "  ";
  std::vector<std::string> entries;
  for (const Shape& shape : shapes)
    entries.push_back(fmt::format("{}- {{shape: {}, file: {}}}", indent, to_string(shape), file));
  lines.insert(heading + 1, entries.begin(), entries.end());
  write_file(path, join(lines, "\n") + "\n");
  try {
    load_problem(folder);
  } catch (const UsageError&) {
    write_file(path, before);
    throw UsageError("{} is saved, but {} is not laid out with a line for each entry; add this under {} yourself:\n{}",
                     file, path.string(), tier, join(entries, "\n"));
  }
}

}  // namespace

SaveResult save(Project& project, const SaveRequest& request) {
  const std::unique_ptr<Ledger> ledger = project.read_ledger();
  SaveResult result{request.attempt ? *request.attempt : champion_to_save(project, request)};
  const Attempt attempt = adopt_attempt(project, *ledger, result.attempt, false);
  const std::optional<std::string> dethronement = ledger->dethronement_of(attempt.id);
  if (!is_correct(attempt.verdict.outcome) || dethronement) {
    throw UsageError("attempt {} is not correct: {}", number(attempt.id),
                     dethronement.value_or(attempt.verdict.detail));
  }
  const std::string name = request.name.value_or(fmt::format("attempt_{}", number(attempt.id)));
  if (!is_identifier(replace_all(name, "-", "_")) || name == "problem" || name == "hone") {
    throw UsageError(R"("{}" cannot name a kernel; use letters, digits, _ and -, without .cu)", name);
  }

  const Problem& problem = project.problem();
  Candidate candidate = with_defaults(attempt.proposal.candidate);
  std::erase_if(candidate.headers, [&](const auto& header) {
    return problem.headers.contains(header.first) && problem.headers.at(header.first) == header.second;
  });
  const fs::path folder = writable_folder(project);
  const fs::path place = candidate.headers.empty() ? folder : folder / name;
  result.files.push_back(place / (name + ".cu"));
  for (const fs::path& taken : {folder / name, folder / (name + ".cu")}) {
    if (fs::exists(fs::symlink_status(taken))) throw UsageError("{} exists; choose another --name", taken.string());
  }
  for (const auto& [header, text] : candidate.headers) write_file(result.files.emplace_back(place / header), text);
  write_file(result.files.front(), candidate.source);

  const Bench bench = ledger->bench(attempt.bench);
  for (const Champion& champion : ledger->champions(bench)) {
    const bool proven = !bench.emulated && bench.version == problem.version && !champion.needs_recheck;
    if (proven && champion.attempt == attempt.id) result.listed.push_back(champion.shape);
  }
  if (!result.listed.empty())
    list_as_champion(folder, bench.accuracy, result.files.front().lexically_relative(folder), result.listed);
  return result;
}

}  // namespace hone
