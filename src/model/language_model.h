#pragma once

#include <string>

#include "model/call.h"

namespace hone {

constexpr size_t kReplyLimit = size_t{4} << 20;

struct Completion {
  enum class End {
    complete,
    truncated,
    refused,
    failed,    // this call failed, and a later one may work
    rejected,  // the server will never accept such a call
  };

  End end = End::complete;
  std::string text;
  std::string error;
  Usage usage;
};

class LanguageModel {
 public:
  virtual ~LanguageModel() = default;

  [[nodiscard]] virtual std::string name() const = 0;

  // Throws only Interrupted.
  virtual Completion complete(const Prompt& prompt) = 0;
};

}  // namespace hone
