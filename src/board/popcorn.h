#pragma once

#include <functional>

#include "core/submission.h"
#include "support/files.h"

namespace hone {

// GPU MODE's command-line tool, and the routes of its server that give what the tool rounds or leaves out.
class Popcorn {
 public:
  // Throws UsageError if the tool is not installed.
  Popcorn();

  // `accepted` hears the board's id as soon as there is one.
  [[nodiscard]] BoardReport submit(const Submission& submission, const fs::path& file,
                                   const std::function<void(const BoardReport&)>& accepted) const;

  // Nothing if the server cannot be read.
  [[nodiscard]] static std::optional<BoardReport> record(int64_t id);
  // The same through the tool, without times.
  [[nodiscard]] std::optional<BoardReport> listing(int64_t id) const;

  // Looks for a file whose upload had no answer: `accepted` with its id, or `unsent`. Nothing if the server cannot be
  // read.
  [[nodiscard]] static std::optional<BoardReport> search(const Submission& submission);

 private:
  fs::path program_;
};

}  // namespace hone
