#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/units.h"

namespace hone {

// Dollars for a million tokens.
struct Price {
  double input = 0, cached = 0, cache_write = 0, output = 0;
};

struct ModelSettings {
  std::string api = "openai-chat";
  std::string url;
  std::string model;
  std::vector<std::string> command;  // for `api: command`
  std::string key_env;
  std::string effort;
  std::optional<int64_t> max_tokens;
  std::string max_tokens_field = "max_tokens";  // its name in the chat API
  std::string extra;                            // a JSON object that is laid over each request
  std::optional<Price> price;
  Seconds patience{600};  // how long the server may stay silent
  Seconds outage{7200};   // how long a server that has answered before may keep failing
};

enum class Strategy { beam, best_of_n };

struct SearchSettings {
  Strategy strategy = Strategy::beam;
  int calls = 1;    // in flight at once
  int samples = 1;  // calls for each prompt
  int beam = 4;     // families for each shape
  int repairs = 2;  // in a row
  int grace = 4;    // turns that a rewrite gets however slow it is
  int plateau = 8;  // turns without a win at a shape before the adviser is asked
  int sweep = 6;    // the tuner's attempts on a promising kernel
  size_t prompt_bytes = size_t{96} << 10;
};

struct Budget {
  std::optional<int64_t> attempts;
  std::optional<Seconds> time;
  std::optional<double> usd;
  std::optional<int64_t> tokens;

  [[nodiscard]] bool empty() const { return !attempts && !time && !usd && !tokens; }
};

struct Limits {
  Seconds compile{120};  // one compiler pass
  Seconds run{10};       // one call of a plan
  size_t memory_bytes = size_t{8} << 30;
};

// The jobs of `evaluator: slurm`. docs/cluster.md describes each setting.
struct SlurmSettings {
  std::string partition;
  int jobs = 1;
  int gpus = 1;  // of each job, with a worker for each. With none, a job has one worker on the emulator
  std::string gpu_type;
  Seconds time_limit{4 * 3600};
  Seconds patience{4 * 3600};        // how long to wait while no job is running
  std::vector<std::string> options;  // for sbatch
  std::string address;               // of this machine, as the nodes reach it
  int port = 0;
  std::string program;  // hone's path on the nodes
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
  std::optional<int> jobs;
  bool sanitize = true;
  bool allow_unsandboxed = false;
};

}  // namespace hone
