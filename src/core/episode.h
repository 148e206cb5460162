#pragma once

// An episode is a turn in which a model works on a draft with tools, and then hands it in as one attempt.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/attempt.h"

namespace hone {

struct Tool {
  std::string name, description;
  std::string schema;  // of its arguments, as JSON Schema
};

struct ToolCall {
  std::string id;  // the API's; some have none
  std::string name;
  std::string arguments;  // as the model wrote them, which may not be JSON
};

struct ToolResult {
  enum class Effect {
    done,
    edited,    // `kernel` is the new draft
    passed,    // `kernel` ran on a device, and was right
    finished,  // `kernel` is handed in
    failed,    // the call, or the draft, is at fault
    refused,   // nothing was found out, so the same call may come again
  };

  Effect effect = Effect::done;
  std::string text;     // what the model reads
  std::string summary;  // one line: what was measured, or the idea that is handed in
  std::optional<Candidate> kernel;
  std::optional<Micros> time;  // of `kernel`, at the episode's shape
  Seconds duration{};
  Seconds device_time{};

  [[nodiscard]] bool is_error() const { return effect == Effect::failed || effect == Effect::refused; }
};

std::string to_string(ToolResult::Effect effect);
std::optional<ToolResult::Effect> parse_effect(std::string_view name);

// One message of the model's, and hone's answer to it.
struct Round {
  std::string text;
  std::string native;  // the message in its API's JSON, which has to go back unchanged; empty if the text will do
  std::vector<ToolCall> calls;
  std::vector<ToolResult> results;  // in the order of the calls; the others are waiting
  std::string remark;               // what hone says to a message without calls
  std::string failure;              // why the request brought no message. The model never sees such a round
  Usage usage;
  bool estimated = false;  // the server did not count the tokens

  [[nodiscard]] size_t message_bytes() const { return native.empty() ? text.size() : native.size(); }
  [[nodiscard]] size_t answer_bytes() const;
};

struct EpisodeLimits {
  int calls = 60;  // `finish` is always allowed
  double usd = 10;
  Seconds device_time{300};
};

struct EpisodeEnding {
  std::string reason;
  Outcome if_unchanged = Outcome::no_code;  // the attempt's, if the draft is still its parent
};

// It has the number of the call that opened it, whose answer is written when it is handed in.
struct Episode {
  CallId id{};
  std::string api;  // the one that its messages are in; "agent"; or empty if someone outside makes the calls
  std::vector<Tool> tools;
  EpisodeLimits limits;
  std::vector<Round> rounds;
  std::optional<EpisodeEnding> ending;

  // Calls are numbered from 1, across rounds.
  struct Step {
    int number = 0;
    size_t round = 0;
    const ToolCall* call = nullptr;
    const ToolResult* result = nullptr;  // null while it waits

    [[nodiscard]] bool has(ToolResult::Effect effect) const { return result != nullptr && result->effect == effect; }
  };
  [[nodiscard]] std::vector<Step> steps() const;
  [[nodiscard]] std::optional<Step> next_waiting() const;
  // The draft as the calls up to that number left it. Null if none of them was an edit.
  [[nodiscard]] const Candidate* last_edit(int64_t up_to = INT64_MAX) const;

  [[nodiscard]] Usage usage() const;
  [[nodiscard]] Seconds device_time() const;
};

// What an episode found out, for later ones.
struct Lesson {
  int64_t id = 0;
  CallId episode{};
  std::string text;
  std::string evidence;  // the measurements behind it, in hone's words

  // Where it was learnt. The ledger fills these in.
  std::string problem, device, model;
  Shape shape;
  bool emulated = false;
};

}  // namespace hone
