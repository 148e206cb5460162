#pragma once

#include <functional>

#include "support/process.h"

namespace hone {

// One of the user's own programs, with their environment. It and all that it starts die with this object, and with
// hone.
class Subprocess {
 public:
  explicit Subprocess(const std::vector<std::string>& command, std::string_view input = "",
                      const Environment& environment = whole_environment());

  // Waits for the end and returns the exit status: 127 if it could not be started, and 128 plus a signal that ended it.
  // Nothing if `patience` runs out, or if `enough` says so; that is asked whenever the program has printed more.
  // A stop request throws Interrupted.
  std::optional<int> wait(Seconds patience, const std::function<bool()>& enough = {});

  // What it has printed so far, up to `limit` bytes.
  [[nodiscard]] std::string out(size_t limit = kMiB) const;
  [[nodiscard]] std::string err(size_t limit = kMiB) const;
  [[nodiscard]] size_t out_size() const { return out_size_; }

 private:
  Child supervisor_;
  std::string out_, err_;
  size_t out_size_ = 0;
};

// The process between hone and the program, which relays what that prints and ends its group if hone dies.
int serve_subprocess();

}  // namespace hone
