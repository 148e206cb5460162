#include "problem/import.h"

#include <algorithm>
#include <cctype>

#include "core/candidate.h"
#include "problem/board_task.h"
#include "problem/folder_files.h"
#include "problem/importer.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kWorkloadsLimit = 16 * kMiB;

Draft draft_from_python(const fs::path& file, const std::string& target, const std::optional<std::string>& name) {
  const std::string chosen = name.value_or(problem_name_for(target.empty() ? file.stem().string() : target));
  require_vacant(chosen);
  const nlohmann::ordered_json request{
      {"io", struct_name(chosen)}, {"file", file}, {"source", read_text(file, kSourceLimit)}, {"target", target}};
  return draft_from_reply(chosen, ask_importer("file", request, true));
}

// SOL-ExecBench keeps them beside a definition, and FlashInfer-Bench in a tree beside that of the definitions.
fs::path workloads_of(const fs::path& definition) {
  const fs::path file = fs::absolute(definition).lexically_normal();
  for (fs::path folder = file.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    fs::path twin = folder.parent_path() / "workloads" / file.lexically_relative(folder).replace_extension(".jsonl");
    if (folder.filename() == "definitions" && is_file(twin)) return twin;
  }
  return definition.parent_path() / "workload.jsonl";
}

Draft draft_from_definition(const fs::path& file, const std::optional<std::string>& name) {
  const fs::path workloads = workloads_of(file);
  const fs::path named = file.stem() == "definition" ? fs::canonical(file).parent_path().filename() : file.stem();
  const std::string chosen = name.value_or(problem_name_for(named));
  require_vacant(chosen);
  const nlohmann::ordered_json request{{"io", struct_name(chosen)},
                                       {"file", file},
                                       {"source", read_text(file, kSourceLimit)},
                                       {"workloads_file", workloads},
                                       {"workloads", is_file(workloads) ? read_text(workloads, kWorkloadsLimit) : ""}};
  return draft_from_reply(chosen, ask_importer("definition", request, true));
}

}  // namespace

std::string problem_name_for(const std::string& words) {
  std::string name = lowercase(words);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  std::vector<std::string> parts =
      split(name.substr(std::min(name.find_first_not_of("0123456789_"), name.size())), '_');
  std::erase(parts, "");
  return parts.empty() ? "imported" : join(parts, "_");
}

Draft draft_from(const std::string& source, const std::optional<std::string>& name) {
  const fs::path path = source;
  if (const size_t colon = source.rfind(".py:"); colon != std::string::npos && !is_file(path))
    return draft_from_python(source.substr(0, colon + 3), source.substr(colon + 4), name);
  if (is_file(path / "task.yml")) return draft_from_task(path, name);
  if (is_file(path / "definition.json")) return draft_from_definition(path / "definition.json", name);
  if (lowercase(path.extension().string()) == ".py") return draft_from_python(path, "", name);
  if (lowercase(path.extension().string()) == ".json" && is_file(path)) return draft_from_definition(path, name);
  throw UsageError(
      "{} is nothing to import: name a .py file, a definition's .json file, or a GPU MODE task's folder with its "
      "task.yml",
      source);
}

}  // namespace hone
