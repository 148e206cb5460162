#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/episode.h"
#include "core/model_settings.h"
#include "core/units.h"
#include "core/worker_settings.h"

namespace hone {

enum class Strategy { beam, best_of_n };

struct SearchSettings {
  Strategy strategy = Strategy::beam;
  int calls = 1;    // in flight at once
  int samples = 1;  // calls for each prompt
  int beam = 4;     // lineages for each shape
  int repairs = 2;  // in a row
  int grace = 4;    // turns that a rewrite gets however slow it is
  int plateau = 8;  // turns without a win at a shape before the adviser is asked
  int sweep = 6;    // the tuner's attempts on a promising kernel
  size_t prompt_bytes = size_t{192} << 10;
  EpisodeLimits episode;
};

struct Budget {
  std::optional<int64_t> attempts;
  std::optional<Seconds> time;
  std::optional<double> usd;
  std::optional<int64_t> tokens;

  [[nodiscard]] bool empty() const { return !attempts && !time && !usd && !tokens; }
};

struct LeaderboardSettings {
  std::string board;           // empty: the problem's
  std::string gpu;             // empty: the first that the problem's board lists
  std::string submit = "off";  // or the mode in which a run submits its champions
  double min_gain = 0.03;      // over the last submission, before a run submits again
  Seconds spacing{3600};       // between a run's submissions
  int calls_per_hour = 6;      // of the popcorn evaluator
  Seconds poll{5};
  Seconds patience{3600};  // for a verdict, once popcorn has ended without one
};

// config.yaml with the flags laid over it. docs/configuration.md describes each setting.
struct Settings {
  std::string problem = "qr";
  std::string evaluator = "auto";
  std::string accuracy;  // empty: the problem's first
  std::vector<std::string> start;
  std::optional<int64_t> seed;
  std::vector<ModelSettings> models;
  std::optional<ModelSettings> adviser;
  SearchSettings search;
  Budget budget;
  Limits limits;
  LeaderboardSettings leaderboard;
  SlurmSettings slurm;
  std::vector<std::string> workers;  // other machines, each as ssh://HOST
  std::optional<int> jobs;
  bool sanitize = true;
  bool allow_unsandboxed = false;
};

}  // namespace hone
