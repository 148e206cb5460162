#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/call.h"
#include "core/model_settings.h"

namespace hone {

constexpr size_t kReplyLimit = size_t{4} << 20;

// A prompt that was longer than the server's context.
struct Overflow {
  std::optional<int64_t> limit;   // the tokens that the server takes, if it has told
  std::optional<int64_t> tokens;  // the prompt's, if the server has told
  size_t fitting_bytes = 0;       // a size of system and user text together that should fit; less than was sent
  std::string message;            // for the user: what happened, and how to give the server more room
};

struct Completion {
  enum class End {
    complete,
    truncated,
    refused,
    failed,    // this call failed, and a later one may work
    rejected,  // there is no point in another call
    interrupted,
    too_long,  // the server refused the prompt for its length, at no cost; a shorter one may work
  };

  End end = End::complete;
  std::string error;
  Answer answer;
  // Set with `too_long`. With any other end, the server dropped a part of the prompt in silence and answered the rest.
  std::optional<Overflow> overflow;
  // Both are set only for a complete reply to a prompt with tools.
  std::vector<ToolCall> calls;
  std::string native;  // as in Round
};

class CodingAgent;

// Several threads may call one at once.
class LanguageModel {
 public:
  // Hears what a call is doing whenever that changes: "thinking", "writing" or why it waits.
  using Watcher = std::function<void(const std::string&)>;

  virtual ~LanguageModel() = default;

  [[nodiscard]] virtual const ModelSettings& settings() const = 0;

  // Whatever happens, what it cost comes back: a stop request ends it as `interrupted`.
  virtual Completion complete(const Prompt& prompt, int64_t max_tokens, const Watcher& watcher) = 0;

  // Whether a prompt may have tools. It turns false once the server has shown that it cannot hold an episode.
  [[nodiscard]] virtual bool takes_tools() const { return false; }

  virtual CodingAgent* as_agent() { return nullptr; }
};

// A program that keeps the conversation with its model to itself, and calls tools as it goes.
class CodingAgent : public LanguageModel {
 public:
  struct Served {
    ToolResult result;
    bool is_last = false;  // the episode has ended
  };
  using ToolServer = std::function<Served(const ToolCall&)>;

  // A whole episode, or the rest of one with a history. `serve` gets one call at a time, on another thread, and what it
  // throws comes out of here. The answer is what the agent printed.
  virtual Completion work(const Prompt& prompt, const ToolServer& serve, const Watcher& watcher) = 0;

  CodingAgent* as_agent() final { return this; }
};

// In dollars. `cache_written` is part of the input.
double cost_of(const Usage& usage, int64_t cache_written, const std::optional<Price>& price);

// `price`, raised as far as it takes to explain what a call was really billed: gateways add fees, and prices change.
Price price_as_billed(const Price& price, const Usage& billed);

// For text that no server has counted.
constexpr int64_t estimate_tokens(size_t bytes) { return static_cast<int64_t>((bytes + 2) / 3); }

}  // namespace hone
