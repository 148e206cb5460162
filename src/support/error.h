#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace hone {

// A fault of hone or its surroundings. The message says what failed, on what, and what to do.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Input that the user can correct: a flag, a setting, a file or an id.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace hone
