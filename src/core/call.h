#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/attempt.h"
#include "core/episode.h"

namespace hone {

// What a prompt asks for. All but `advise` ask for code.
enum class Move { refine, repair, combine, rewrite, simplify, advise };

std::string to_string(Move move);
std::optional<Move> parse_move(std::string_view name);

// What one prompt is about.
struct Turn {
  Move move = Move::refine;
  Shape shape;
  std::optional<AttemptId>
      parent;                      // the kernel that the prompt shows and edits apply to; none before a problem's first
  std::optional<AttemptId> other;  // the attempt to repair, or to combine with
  int repairs = 0;                 // how many repairs in a row this turn makes it
  Micros to_beat{};                // the champion's time
};

struct Prompt {
  std::string system;  // the same for a whole run, so that servers can cache it
  std::string user;
  std::vector<Tool> tools;     // that the model may call
  std::vector<Round> history;  // of an episode: what has followed the user's text

  [[nodiscard]] size_t bytes() const { return system.size() + 1 + user.size(); }  // with a line break between them
  [[nodiscard]] size_t episode_bytes() const;                                     // of the tools and the history
};

// One request to a model, or to whoever answers `hone ask`.
struct Call {
  CallId id{};
  RunId run{};
  std::string model;
  std::string effort;
  Turn turn;
  Prompt prompt;
  Usage reserved;  // the most that it can cost, which it is charged until it has an answer
};

struct Answer {
  std::string text;
  Usage usage;
  bool estimated = false;  // the server did not count the tokens
};

}  // namespace hone
