#include "problem/scaffold.h"

#include <algorithm>
#include <cctype>

#include "problem/folder.h"
#include "problem/folder_files.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

fs::path folder_for(const std::string& name) {
  const fs::path path = fs::path(name + "/").lexically_normal().parent_path();
  if (!is_identifier(replace_all(path.filename(), "-", "_"))) {
    throw UsageError(R"("{}" cannot name a problem; use letters, digits, _ and -, and begin with a letter)", name);
  }
  return contains(name, "/") ? path : "kernels" / path;
}

}  // namespace

std::string struct_name(const std::string& problem) {
  std::string name;
  for (std::string word : split(replace_all(folder_for(problem).filename(), "-", "_"), '_')) {
    if (!word.empty()) word[0] = static_cast<char>(std::toupper(word[0]));
    name += word;
  }
  return name + "Io";  // so that it is none of the library's names
}

Draft draft_example(const std::string& name, bool with_torch) {
  Draft draft{name};
  for (const char* part : {"common", with_torch ? "torch" : "cuda"}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(data_root() / "templates" / part)) {
      if (is_hidden(entry.path()) || !is_file(entry.path())) continue;
      draft.files[entry.path().filename()] += replace_all(read_text(entry.path()), "Example", struct_name(name));
    }
  }
  return draft;
}

void require_vacant(const std::string& name) {
  const fs::path folder = folder_for(name);
  std::error_code error;
  if (fs::exists(folder, error) && !(fs::is_directory(folder, error) && fs::is_empty(folder, error))) {
    throw UsageError("{} exists already, and was left as it is; choose another name", folder.string());
  }
}

fs::path write_problem(const Draft& draft) {
  require_vacant(draft.name);
  fs::path folder = folder_for(draft.name);
  const TempDir trial;
  for (const auto& [name, content] : draft.files) write_file(trial.path() / name, content);
  load_problem(trial.path());
  try {
    for (const auto& [name, content] : draft.files) write_file(folder / name, content);
  } catch (const Error&) {
    std::error_code error;
    for (const auto& [name, content] : draft.files) fs::remove(folder / name, error);
    throw;
  }
  return folder;
}

}  // namespace hone
