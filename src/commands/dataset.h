#pragma once

#include <functional>
#include <optional>
#include <string>

#include "commands/project.h"

namespace hone {

struct DatasetRequest {
  std::optional<fs::path> file;
  bool force = false;                               // replace a file that is not one of hone's datasets
  std::function<void(const std::string&)> on_line;  // takes each line, with its line break, if there is no file
};

struct DatasetResult {
  int64_t samples = 0;
};

// Writes the problem's prompts, replies and rewards as JSON Lines. A file is replaced whole or not at all.
DatasetResult write_dataset(Project& project, const DatasetRequest& request);

}  // namespace hone
