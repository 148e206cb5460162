#pragma once

// What the ledger keeps of the search, besides its attempts.

#include <optional>
#include <string>

#include "core/call.h"

namespace hone {

// A call and what became of it.
struct Exchange {
  Call call;
  int64_t group = 0;  // equal for calls with the same prompt
  std::string started_at;
  bool answered = false;
  Answer answer;  // until there is one, its usage is what the call has cost and reserved

  std::optional<AttemptId> attempt;
  AttemptId lineage{};  // the attempt's, else the parent's
  std::string idea;
  std::optional<Outcome> outcome;
  std::string detail;
  std::optional<Micros> time;    // at the turn's shape
  bool dethroned = false;        // it won, and has proved wrong since
  bool from_outside = false;     // it was made by `ask` or `episode start`
  bool came_to_nothing = false;  // no text, no cost and no attempt, as when the server finds a prompt too long
  bool is_episode = false;
  int64_t tool_calls = 0;
  Seconds device_time{};  // of those
};

// The time of a correct attempt at one shape. A dethroned champion has none.
struct Measurement {
  int64_t id = 0;
  AttemptId attempt{};
  RunId run{};
  std::optional<AttemptId> parent;
  AttemptId lineage{};
  int64_t source = 0;  // equal for attempts with the same file
  std::string proposer;
  std::optional<CallId> call;
  bool simplified = false;  // it answers a request to simplify
  Shape shape;
  Micros time{};
  bool promoted = false;
  double speedup = 1;  // over the champion at the time
};

// A kernel that won a shape, on this bench or another, and has proved wrong on this one.
struct FallenChampion {
  AttemptId attempt{};
  Shape shape;
  Micros time{};  // with which it won
};

// The user's advice to the model. One without text withdraws all before it.
struct Note {
  std::optional<Shape> shape;  // nothing: for every shape
  std::string text;
};

struct Pulse {
  Seconds time{};     // how long the run has been working
  std::string doing;  // a line for each thing under way, or why it ended
  bool ended = false;
  std::string updated_at;
};

}  // namespace hone
