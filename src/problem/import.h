#pragma once

#include <optional>
#include <string>

#include "problem/scaffold.h"

namespace hone {

// `source` is a Python file, perhaps with ":NAME" of a function or a module in it; a definition of SOL-ExecBench or
// FlashInfer-Bench; or the folder of a GPU MODE task. Runs its code, and throws UsageError if that makes no problem.
Draft draft_from(const std::string& source, const std::optional<std::string>& name);

// "relu" for "19_ReLU_".
std::string problem_name_for(const std::string& words);

}  // namespace hone
