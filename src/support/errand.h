#pragma once

#include "support/process.h"

namespace hone {

// One of the user's own programs, run to its end with their environment. It dies with this object, and with hone.
class Errand {
 public:
  explicit Errand(const std::vector<std::string>& command, std::string_view input = "",
                  const Environment& environment = whole_environment());

  // Nothing if it has not ended within a moment. 126 and 127 mean that it could not be started.
  [[nodiscard]] std::optional<int> status() const;

  // What it has printed so far, up to `limit` bytes.
  [[nodiscard]] std::string out(size_t limit = kMiB) const { return read("out", limit); }
  [[nodiscard]] std::string err(size_t limit = kMiB) const { return read("err", limit); }
  [[nodiscard]] size_t out_size() const { return fs::file_size(folder_.path() / "out"); }

 private:
  [[nodiscard]] std::string read(const char* name, size_t limit) const;

  TempDir folder_;
  std::optional<Child> child_;
};

}  // namespace hone
