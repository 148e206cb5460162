#pragma once

#include <cstdlib>

#include "support/files.h"
#include "support/paths.h"

namespace hone::test {

// Scripts that take the place of programs on this process's PATH, for as long as this lasts.
class StandIns {
 public:
  StandIns() { setenv("PATH", (folder_.path().string() + ":" + path_).c_str(), 1); }
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;
  ~StandIns() { setenv("PATH", path_.c_str(), 1); }

  // It runs under bash, in the folder of the scripts.
  void add(const std::string& name, const std::string& script) const {
    write_file(folder_.path() / name, "#!/bin/bash\ncd \"${0%/*}\"\n" + script + "\n");
    fs::permissions(folder_.path() / name, fs::perms::owner_all);
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    return fs::exists(folder_.path() / name) ? read_text(folder_.path() / name) : "";
  }

 private:
  TempDir folder_;
  std::string path_ = environment_variable("PATH").value_or("/usr/bin:/bin");
};

}  // namespace hone::test
