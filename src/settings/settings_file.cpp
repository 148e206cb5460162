#include "settings/settings_file.h"

#include <algorithm>

#include "settings/leaderboard_settings.h"
#include "settings/models.h"
#include "settings/workers.h"
#include "settings/yaml.h"

namespace hone {
namespace {

EpisodeLimits read_episode_limits(const Yaml& yaml) {
  yaml.allow_keys({"calls", "usd", "gpu_seconds"});
  EpisodeLimits limits;
  if (const Yaml value = yaml["calls"]) limits.calls = static_cast<int>(value.integer(1, 2000));
  if (const Yaml value = yaml["usd"]) limits.usd = value.number(0);
  if (const Yaml value = yaml["gpu_seconds"]) limits.device_time = Seconds(value.number(0, 1e6));
  return limits;
}

SearchSettings read_search(const Yaml& root, const std::vector<ModelSettings>& models) {
  const Yaml yaml = root["search"];
  yaml.allow_keys({"calls", "samples", "beam", "repairs", "grace", "plateau", "prompt_kb"});
  SearchSettings search{.calls = std::ranges::all_of(models, is_local) ? 1 : 4,
                        .episode = read_episode_limits(root["episode"])};
  const auto read = [](const Yaml& value, int& target, int least, int most) {
    if (value) target = static_cast<int>(value.integer(least, most));
  };
  read(yaml["calls"], search.calls, 1, 256);
  read(yaml["samples"], search.samples, 1, 64);
  read(yaml["beam"], search.beam, 1, 16);
  read(yaml["repairs"], search.repairs, 0, 16);
  read(yaml["grace"], search.grace, 0, 64);
  read(yaml["plateau"], search.plateau, 1, 1'000'000);
  read(root["sweep"], search.sweep, 0, 10'000);
  if (const Yaml value = yaml["prompt_kb"]) search.prompt_bytes = static_cast<size_t>(value.integer(1, 4096)) << 10;
  if (const Yaml value = root["strategy"]; value && value.choice({"beam", "best-of-n"}) == "best-of-n") {
    search.strategy = Strategy::best_of_n;
  }
  return search;
}

Budget read_budget(const Yaml& yaml) {
  yaml.allow_keys({"attempts", "hours", "usd", "tokens"});
  Budget budget;
  if (const Yaml value = yaml["attempts"]) budget.attempts = value.integer(0);
  if (const Yaml value = yaml["hours"]) budget.time = Seconds(3600 * value.number(0, 1e5));
  if (const Yaml value = yaml["usd"]) budget.usd = value.number(0);
  if (const Yaml value = yaml["tokens"]) budget.tokens = value.integer(0);
  return budget;
}

Limits read_limits(const Yaml& yaml) {
  yaml.allow_keys({"compile_seconds", "run_seconds", "silence_seconds", "memory_mb"});
  Limits limits;
  if (const Yaml value = yaml["compile_seconds"]) limits.compile = Seconds(value.number(0.01, 1e6));
  if (const Yaml value = yaml["run_seconds"]) limits.run = Seconds(value.number(0.01, 1e6));
  if (const Yaml value = yaml["silence_seconds"]) limits.silence = Seconds(value.number(1, 1e6));
  if (const Yaml value = yaml["memory_mb"])
    limits.memory_bytes = static_cast<size_t>(value.integer(512, 1 << 30)) * kMiB;
  return limits;
}

std::vector<std::string> read_workers(const Yaml& yaml) {
  std::vector<std::string> workers;
  for (const Yaml& item : yaml.items()) {
    try {
      parse_ssh_host(workers.emplace_back(item.text()));
    } catch (const UsageError& error) {
      throw item.error(error.what());
    }
  }
  return workers;
}

}  // namespace

Settings load_settings(const std::optional<fs::path>& file, const std::vector<std::string>& overrides) {
  const Yaml yaml = Yaml::load(file, overrides);
  yaml.allow_keys({"problem",  "evaluator",   "accuracy",          "start",  "seed",    "models",     "model", "effort",
                   "price",    "adviser",     "strategy",          "search", "budget",  "limits",     "jobs",  "sweep",
                   "sanitize", "leaderboard", "allow_unsandboxed", "slurm",  "workers", "max_tokens", "agent", "tools",
                   "episode"});
  Settings settings{
      .start = yaml["start"].texts(), .budget = read_budget(yaml["budget"]), .limits = read_limits(yaml["limits"])};
  if (const Yaml value = yaml["problem"]) settings.problem = value.text();
  if (const Yaml value = yaml["evaluator"])
    settings.evaluator = value.choice({"auto", "gpu", "emulator", "slurm", "popcorn"});
  if (const Yaml value = yaml["accuracy"]) settings.accuracy = value.text();
  if (const Yaml value = yaml["seed"]) settings.seed = value.integer(0);
  if (const Yaml value = yaml["jobs"]) settings.jobs = static_cast<int>(value.integer(1, 256));
  if (const Yaml value = yaml["sanitize"]) settings.sanitize = value.boolean();
  if (const Yaml value = yaml["allow_unsandboxed"]) settings.allow_unsandboxed = value.boolean();
  settings.models = read_models(yaml);
  settings.adviser = read_adviser(yaml);
  settings.search = read_search(yaml, settings.models);
  settings.leaderboard = read_leaderboard_settings(yaml["leaderboard"]);
  settings.slurm = read_slurm(yaml["slurm"]);
  settings.workers = read_workers(yaml["workers"]);
  return settings;
}

}  // namespace hone
