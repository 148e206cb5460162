#pragma once

// Episodes that are advanced one step at a time. The ledger is their queue, so the steps may run on several machines.

#include <functional>
#include <set>
#include <vector>

#include "commands/episode_host.h"

namespace hone {

struct EpisodeStartRequest {
  std::optional<Shape> shape;         // a benchmark shape; otherwise the search chooses
  std::string name = "outside";       // of whoever makes the calls
  AttemptRecorder::Observer on_seed;  // hears of each starting kernel that has to be judged first
};

EpisodeState start_episode(const Project& project, const EpisodeStartRequest& request);

struct EpisodeStepRequest {
  enum class Kind { call, end, drop };

  CallId episode{};
  Kind kind = Kind::call;
  std::optional<ToolCall> call;  // without one, only what is waiting runs
  bool queue = false;            // what needs the device waits, even if that is here
  AttemptRecorder::Observer on_seed;
};

struct EpisodeProgress {
  EpisodeState state;
  std::set<int> answered_before;  // the numbers of its calls
  std::string why_no_device;      // empty if the device was here, or was not looked for
};

EpisodeProgress step_episode(const Project& project, const EpisodeStepRequest& request);

struct EpisodeWorkResult {
  std::vector<EpisodeProgress> episodes;  // those that were waiting, oldest first
};

// Runs the waiting calls of every episode, and judges what has been handed in. Each bench's device is opened once.
EpisodeWorkResult work_on_episodes(const Project& project, const AttemptRecorder::Observer& on_seed);

std::vector<EpisodeState> list_episodes(const Project& project);  // those without a verdict, of runs too

}  // namespace hone
