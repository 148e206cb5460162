#include "problem/board_task.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/device_info.h"
#include "core/problem.h"
#include "problem/importer.h"
#include "settings/yaml.h"
#include "support/text.h"

namespace hone {
namespace {

using Json = nlohmann::ordered_json;  // the order of a case's keys becomes that of the shape

constexpr int kMostLevels = 3;  // between a task and its competition's file

std::optional<Board> board_in(const fs::path& file, const fs::path& task) {
  try {
    for (const Yaml& entry : Yaml::load(file)["problems"].items()) {
      std::error_code absent;
      if (!fs::equivalent(file.parent_path() / entry.required("directory").text(), task, absent)) continue;
      Board board{entry.required("name").text(), entry["gpus"].texts()};
      std::erase_if(board.gpus,
                    [](const std::string& gpu) { return std::ranges::count(board_card_names(), gpu) == 0; });
      if (!board.gpus.empty()) return board;
    }
  } catch (const UsageError&) {
    return std::nullopt;  // some other YAML file
  }
  return std::nullopt;
}

// A task does not know its board. A competition's file, in a folder above it, does.
std::optional<Board> find_board(const fs::path& task) {
  fs::path folder = task;
  for (int level = 0; level < kMostLevels; ++level) {
    folder = folder.parent_path();
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      if (entry.path().extension() != ".yaml") continue;
      if (std::optional<Board> board = board_in(entry.path(), task)) return board;
    }
  }
  return std::nullopt;
}

// The files that the board gives to its evaluator, but for that and the submission.
std::map<std::string, std::string> read_modules(const fs::path& folder, const Yaml& task) {
  std::map<std::string, fs::path> paths{{"reference", folder / "reference.py"}};
  for (const char* name : {"task", "utils"}) {
    if (const fs::path path = folder / fmt::format("{}.py", name); fs::exists(path)) paths[name] = path;
  }
  for (const Yaml& file : task["files"].items()) {
    const fs::path name = file.required("name").text();
    const fs::path source = folder / file.required("source").text();
    if (name.extension() != ".py" || name == "eval.py" || name == "submission.py" ||
        !is_identifier(name.stem().string()))
      continue;
    if (fs::exists(source)) paths[name.stem()] = source;
  }
  std::map<std::string, std::string> modules;
  for (const auto& [name, path] : paths) modules[name] = read_text(path, kSourceLimit);
  return modules;
}

}  // namespace

Draft draft_from_task(const fs::path& folder, const std::optional<std::string>& name) {
  const Yaml task = Yaml::load(folder / "task.yml");
  const std::optional<Board> board = find_board(fs::canonical(folder));
  const std::string chosen = name.value_or(board ? board->name : fs::canonical(folder).filename().string());

  Json request{{"io", struct_name(chosen)},
               {"title", board ? board->name : chosen},
               {"board", board ? Json{{"name", board->name}, {"gpus", board->gpus}} : Json()},
               {"ranking", task["ranking_by"] ? task["ranking_by"].choice({"last", "mean", "geom"}) : "last"},
               {"description", task["description"] ? normalize_text(task["description"].text()) : ""}};
  for (const char* list : {"tests", "benchmarks"}) request[list] = Json::parse(task.required(list).json());

  const std::map<std::string, std::string> modules = read_modules(folder, task);
  Draft draft = draft_from_reply(chosen, ask_importer("board", request, false, modules));
  for (const auto& [module, text] : modules) draft.files.try_emplace(module + ".py", text);
  return draft;
}

}  // namespace hone
