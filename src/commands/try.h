#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/project.h"
#include "search/attempt_recorder.h"

namespace hone {

// A hand-written kernel. Throws UsageError if the file cannot be read or is empty.
Candidate read_kernel_to_try(Project& project, const fs::path& file);

struct TryRequest {
  Candidate candidate;
  std::optional<Shape> shape;  // nothing: every benchmark shape that it serves
  std::string idea;
  AttemptRecorder::Observer on_seed;  // hears of each starting kernel that has to be judged first
};

struct TryResult {
  Attempt attempt;
  Verdict measured;  // the attempt's verdict, or for a duplicate that of its original
};

// Races a kernel against the champions, and records it. Throws UsageError for a knob that it does not have.
TryResult try_kernel(Project& project, const TryRequest& request);

struct TryAloneRequest {
  Candidate candidate;
  std::vector<Shape> shapes;      // none: every benchmark shape that it serves
  std::vector<KnobValues> knobs;  // each is tried at each shape
  Gate gate = Gate::full;
};

// One setting of the knobs at one shape.
struct Variant {
  KnobValues knobs;
  std::optional<Shape> shape;
  Verdict verdict;
};

struct TryAloneResult {
  bool emulated = false;
  std::vector<Variant> variants;
};

// Checks and times a kernel with no rival, and records nothing.
TryAloneResult try_alone(Project& project, const TryAloneRequest& request);

}  // namespace hone
