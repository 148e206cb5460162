#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

enum class Outcome {
  promoted,
  not_faster,
  wrong,
  crashed,
  timeout,
  compile_error,
  bad_plan,
  duplicate,
  bad_edit,
  no_code,
  truncated,
  refused,
  model_error,
  inconclusive,
  interrupted,
};

const std::vector<std::string>& outcome_names();  // in the order above
const std::string& to_string(Outcome outcome);
std::optional<Outcome> parse_outcome(std::string_view name);

constexpr bool is_correct(Outcome outcome) { return outcome == Outcome::promoted || outcome == Outcome::not_faster; }

// Whether the machine, the user or the model's server brought this about, so that it says nothing of the proposal.
constexpr bool is_blameless(Outcome outcome) {
  return outcome == Outcome::inconclusive || outcome == Outcome::interrupted || outcome == Outcome::model_error;
}

// What a caller may need to know of a failure besides its outcome.
enum class Cause {
  other,
  declined,       // the plan takes none of the shapes that it was asked for
  run_limit,      // a call outlasted `limits.run_seconds`
  compile_limit,  // the compiler ran out of time or memory
  no_gpu,         // a worker found no NVIDIA driver or no card
};

// Ends a stage of judging early. It never leaves an Evaluator, which turns it into the attempt's Verdict.
struct Fault : std::runtime_error {
  Fault(Outcome kind, const std::string& detail, std::string output = "", Cause why = Cause::other)
      : std::runtime_error(detail), outcome(kind), log(std::move(output)), cause(why) {}

  Outcome outcome;
  std::string log;
  Cause cause;
};

}  // namespace hone
