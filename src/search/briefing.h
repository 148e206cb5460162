#pragma once

#include "model/problem.h"
#include "search/climb.h"

namespace hone {

// All that one prompt may tell. Lists are newest first, since a prompt that is too long loses their ends.
struct Briefing {
  Turn turn;
  BenchShape target;
  Attempt parent;
  std::string source;  // the parent's, as edits apply to it
  std::optional<Attempt> other;
  std::string other_source;  // the file to combine with, or its diff from `source` where that is shorter
  bool other_is_diff = false;
  std::string last_change;  // the diff of the latest attempt in this line of work
  std::string counters;
  std::vector<Exchange> recent;
  std::vector<Exchange> wins, dead_ends;  // older, or at other shapes
  std::vector<Attempt> rivals;            // the best of the other families
  std::string advice;
  std::vector<Note> notes;
};

// Without counters. `with_history` is false for the control, whose prompts never change.
Briefing gather(const Ledger& ledger, const Problem& problem, const Climb& climb, const Turn& turn, bool with_history);

// The file with the problem's own headers written out, so that a model can read and edit all of it.
std::string self_contained(const std::string& source, const Problem& problem);

}  // namespace hone
