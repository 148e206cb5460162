#include "support/paths.h"

#include <unistd.h>

#include <cstdlib>

#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

bool holds_data(const fs::path& folder) { return fs::exists(folder / "kernels/include/hone/plan.cuh"); }

fs::path find_data_root() {
  for (fs::path folder = own_executable().parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (holds_data(folder / "share/hone")) return folder / "share/hone";
    if (holds_data(folder)) return folder;
  }
  if (holds_data(HONE_SOURCE_DIR)) return HONE_SOURCE_DIR;
  throw Error("cannot find kernels/include above {}; keep the executable inside its checkout",
              own_executable().string());
}

}  // namespace

const char* version() { return HONE_VERSION; }

fs::path own_executable() { return fs::read_symlink("/proc/self/exe"); }

const fs::path& data_root() {
  static const fs::path root = find_data_root();
  return root;
}

std::optional<fs::path> find_program(const std::string& name) {
  for (const std::string& folder : split(environment_variable("PATH").value_or("/usr/bin:/bin"), ':')) {
    const fs::path path = fs::path(folder) / name;
    if (access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path)) return fs::absolute(path);
  }
  return std::nullopt;
}

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace hone
