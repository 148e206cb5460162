#pragma once

#include <optional>
#include <string>

#include "support/files.h"

namespace hone {

const char* version();

fs::path own_executable();

// The folder that holds hone's kernels/ and prompts/: the nearest above the executable or its share/hone, else the
// source tree.
const fs::path& data_root();

std::optional<fs::path> find_program(const std::string& name);  // on PATH

std::optional<std::string> environment_variable(const std::string& name);  // nothing if unset or empty

}  // namespace hone
