#pragma once

// A problem's folder also holds what editors, archivers and operating systems leave there. None of that may stop it
// from loading, so a file is an error only once something uses it.

#include <optional>
#include <string>

#include "core/candidate.h"
#include "support/files.h"

namespace hone {

bool is_file(const fs::path& path);  // false for a pipe, a folder, and a link that leads nowhere
bool is_hidden(const fs::path& path);

// Nothing if it is no file of text, or is too large.
std::optional<std::string> read_source(const fs::path& path);

// The .cuh and .h files in a folder and below it.
Headers read_headers(const fs::path& folder);

}  // namespace hone
