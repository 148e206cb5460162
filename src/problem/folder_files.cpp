#include "problem/folder_files.h"

#include "support/error.h"

namespace hone {

bool is_file(const fs::path& path) {
  std::error_code unreachable;
  return fs::is_regular_file(path, unreachable);
}

bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

std::optional<std::string> read_source(const fs::path& path) {
  if (!is_file(path)) return std::nullopt;
  try {
    return read_text(path, kSourceLimit);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

Headers read_headers(const fs::path& folder) {
  Headers headers;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied);
  for (; entry != fs::recursive_directory_iterator(); ++entry) {
    const fs::path& path = entry->path();
    if (is_hidden(path)) {
      entry.disable_recursion_pending();
    } else if (path.extension() == ".cuh" || path.extension() == ".h") {
      if (const auto text = read_source(path)) headers[path.lexically_relative(folder)] = *text;
    }
  }
  return headers;
}

}  // namespace hone
