#pragma once

#include <memory>

#include "core/draft_tests.h"
#include "core/problem.h"
#include "core/settings.h"
#include "support/files.h"

namespace hone {

// For `device`, a GPU or the emulator, which this machine need not have. With the evaluator's cache folder, a check
// finds the kernels compiled. `problem` must outlive the result. Throws Error if NVRTC or g++ cannot serve.
std::unique_ptr<DraftCompiler> open_draft_compiler(const Problem& problem, const DeviceInfo& device,
                                                   const Settings& settings, const fs::path& cache_folder);

}  // namespace hone
