#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ledger/ledger.h"

namespace hone {

enum class Audience {
  model,
  agent,   // a program with the user's rights, which is not shown the checker
  client,  // of `hone mcp`, which takes only short results: it gets neither the checker nor the kernel's files
};

// All that one prompt may tell. Lists are newest first, since a prompt that is too long loses their ends.
struct PromptContext {
  Turn turn;
  BenchShape target;
  Attempt parent;        // before a problem's first kernel, only its candidate is set
  std::string warnings;  // the compiler's, about the parent
  std::string counters;
  std::vector<std::string> ancestry;  // the ideas that led to the parent
  std::optional<Attempt> other;
  std::vector<Exchange> recent;
  std::string last_change;                // the diff of the latest attempt, if it is in the parent's lineage
  std::string last_warnings;              // about that attempt, where they differ from the parent's
  std::vector<Exchange> wins, dead_ends;  // older, or at other shapes
  std::vector<Attempt> rivals;            // the best of the other lineages
  std::string advice;
  std::vector<Note> notes;
  std::vector<Lesson> lessons;
  Audience audience = Audience::model;
};

}  // namespace hone
