#pragma once

#include <map>
#include <string>

#include "core/problem.h"
#include "settings/yaml.h"

namespace hone {

// The Python files of a folder that has a problem.py, and its `tolerance`. The problem's definition is already read.
TorchSource read_torch_source(const fs::path& folder, const Yaml& tolerance, const Problem& problem);

// `module` in problem.yaml.
TorchModule read_module(const fs::path& folder, const Yaml& yaml, const Contract& contract);

// problem.py and the modules that it can reach by name, without comments and blank lines.
std::map<std::string, std::string> code_in_use(const TorchSource& source);

}  // namespace hone
