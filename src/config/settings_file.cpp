#include "config/settings_file.h"

#include "config/leaderboard_settings.h"
#include "config/yaml.h"
#include "support/text.h"

namespace hone {
namespace {

Price read_price(const Yaml& yaml) {
  yaml.allow_keys({"input", "cached", "output"});
  const double input = yaml.required("input").number(0);
  return {input, yaml["cached"] ? yaml["cached"].number(0) : input, yaml.required("output").number(0)};
}

ModelSettings read_model(const Yaml& yaml) {
  yaml.allow_keys({"api", "url", "model", "key_env", "effort", "max_tokens", "price", "patience_seconds"});
  ModelSettings model{.url = yaml.required("url").text(), .model = yaml.required("model").text()};
  if (!model.url.starts_with("http://") && !model.url.starts_with("https://")) {
    throw yaml["url"].error("url must start with http:// or https://, as in http://127.0.0.1:8080/v1");
  }
  if (const Yaml value = yaml["api"]) model.api = value.choice({"openai-chat"});
  if (const Yaml value = yaml["key_env"]) {
    model.key_env = value.text();
    // The value is not repeated, since it may well be the key.
    if (!is_identifier(model.key_env)) throw value.error("key_env is the name of an environment variable, not the key");
  }
  if (const Yaml value = yaml["effort"]) model.effort = value.text();
  if (const Yaml value = yaml["max_tokens"]) model.max_tokens = value.integer(1);
  if (const Yaml value = yaml["price"]) model.price = read_price(value);
  if (const Yaml value = yaml["patience_seconds"]) model.patience = Seconds(value.number(0.1, 1e6));
  return model;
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
  yaml.allow_keys({"compile_seconds", "run_seconds", "memory_mb"});
  Limits limits;
  if (const Yaml value = yaml["compile_seconds"]) limits.compile = Seconds(value.number(0.01, 1e6));
  if (const Yaml value = yaml["run_seconds"]) limits.run = Seconds(value.number(0.01, 1e6));
  if (const Yaml value = yaml["memory_mb"])
    limits.memory_bytes = static_cast<size_t>(value.integer(512, 1 << 30)) * kMiB;
  return limits;
}

}  // namespace

Settings load_settings(const std::optional<fs::path>& file, const std::vector<std::string>& overrides) {
  const Yaml yaml = Yaml::load(file, overrides);
  yaml.allow_keys({"problem", "evaluator", "accuracy", "start", "seed", "models", "budget", "limits", "jobs", "sweep",
                   "sanitize", "leaderboard", "allow_unsandboxed"});
  Settings settings{
      .start = yaml["start"].texts(), .budget = read_budget(yaml["budget"]), .limits = read_limits(yaml["limits"])};
  if (const Yaml value = yaml["problem"]) settings.problem = value.text();
  if (const Yaml value = yaml["evaluator"]) settings.evaluator = value.choice({"auto", "gpu", "emulator"});
  if (const Yaml value = yaml["accuracy"]) settings.accuracy = value.text();
  if (const Yaml value = yaml["seed"]) settings.seed = value.integer(0);
  if (const Yaml value = yaml["jobs"]) settings.jobs = static_cast<int>(value.integer(1, 256));
  if (const Yaml value = yaml["sweep"]) settings.sweep = static_cast<int>(value.integer(0, 10000));
  if (const Yaml value = yaml["sanitize"]) settings.sanitize = value.boolean();
  if (const Yaml value = yaml["allow_unsandboxed"]) settings.allow_unsandboxed = value.boolean();
  for (const Yaml& model : yaml["models"].items()) settings.models.push_back(read_model(model));
  settings.leaderboard = read_leaderboard_settings(yaml["leaderboard"]);
  return settings;
}

}  // namespace hone
