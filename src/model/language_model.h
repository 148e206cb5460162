#pragma once

#include <functional>
#include <string>

#include "model/call.h"
#include "model/settings.h"

namespace hone {

constexpr size_t kReplyLimit = size_t{4} << 20;

struct Completion {
  enum class End {
    complete,
    truncated,
    refused,
    failed,    // this call failed, and a later one may work
    rejected,  // there is no point in another call
    interrupted,
  };

  End end = End::complete;
  std::string error;
  Answer answer;
};

// Several threads may call one at once.
class LanguageModel {
 public:
  // Hears what a call is doing whenever that changes: "thinking", "writing" or why it waits.
  using Watcher = std::function<void(const std::string&)>;

  virtual ~LanguageModel() = default;

  [[nodiscard]] virtual const ModelSettings& settings() const = 0;

  // Whatever happens, what it cost comes back: a stop request ends it as `interrupted`.
  virtual Completion complete(const Prompt& prompt, int64_t max_tokens, const Watcher& watcher) = 0;
};

// In dollars. `cache_written` is part of the input.
double cost_of(const Usage& usage, int64_t cache_written, const std::optional<Price>& price);

// For text that no server has counted.
constexpr int64_t estimate_tokens(size_t bytes) { return static_cast<int64_t>((bytes + 2) / 3); }

}  // namespace hone
