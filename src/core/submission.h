#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.h"
#include "core/units.h"

namespace hone {

enum class SubmissionId : int64_t {};

constexpr int64_t number(SubmissionId id) { return static_cast<int64_t>(id); }

enum class SubmissionState {
  sending,       // recorded, and it may or may not have arrived
  accepted,      // the board has given it an id, and no verdict has been read yet
  passed,        // every run passed
  failed,        // a run gave a wrong result or crashed
  rejected,      // the board will not take this file
  inconclusive,  // a timeout or a fault of the board, so the same file may pass later
  rate_limited,  // the board did not take it, and has named a wait
  unsent,        // it never arrived, or the board is not taking files just now
  barred,        // no file will be taken until the user acts: a login, a deadline, a wrong name
};

const std::string& to_string(SubmissionState state);
std::optional<SubmissionState> parse_submission_state(std::string_view name);

// Whether the board may still have something to say.
constexpr bool is_open(SubmissionState state) {
  return state == SubmissionState::sending || state == SubmissionState::accepted;
}

// One of the board's tests or benchmarks. Tests are kept only if they failed.
struct BoardCase {
  std::string spec;  // as the board words it: "size: 1024; seed: 5236"
  std::optional<Shape> shape;
  std::optional<Micros> mean;
  Micros error{}, best{}, worst{};
  int runs = 0;
  std::optional<Micros> local;  // hone's own time for the same kernel and case
  std::string failure;
};

// What is known of a submission at one moment.
struct BoardReport {
  SubmissionState state = SubmissionState::sending;
  std::string detail;  // one sentence, which says what to do if anything went wrong
  std::optional<int64_t> remote_id;
  std::string log;
  std::optional<Micros> score;  // of a ranked submission
  Seconds retry_after{};
  std::vector<BoardCase> cases;
};

struct SubmittedRoute {
  std::optional<Shape> shape;
  std::optional<AttemptId> attempt;
  std::string origin;
};

struct Submission {
  SubmissionId id{};
  std::string created_at;
  Seconds age{};         // since it was created
  Seconds report_age{};  // since its latest report

  std::string problem;
  std::string accuracy;
  std::string board;
  std::string gpu;
  std::string mode;       // "test", "benchmark" or "leaderboard"
  std::string purpose;    // "user", "automatic" or "evaluator"
  std::string file_name;  // under runs/submissions, and on the board
  std::string file_hash;
  std::optional<BenchId> bench;  // where its champions were timed
  std::optional<Micros> local_score;
  std::vector<SubmittedRoute> routes;
  BoardReport report;
};

}  // namespace hone
