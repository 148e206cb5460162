#include "commands/project.h"

#include <algorithm>
#include <fstream>

#include "export/export.h"
#include "problem/candidate_files.h"
#include "problem/folder.h"
#include "settings/settings_file.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

std::optional<fs::path> settings_file(const ProjectOptions& options) {
  if (options.config) return *options.config;
  if (fs::exists("config.yaml")) return "config.yaml";
  // Going on without the user's settings would also go on without their budget.
  for (const char* near : {"config.yml", "Config.yaml", "CONFIG.YAML", "config.YAML", "config.yaml.txt"}) {
    if (fs::exists(near))
      throw UsageError("hone reads config.yaml, and not {0}: rename it, or pass --config {0}", near);
  }
  return std::nullopt;
}

}  // namespace

Project::Project(ProjectOptions options)
    : options_(std::move(options)), settings_(load_settings(settings_file(options_), options_.overrides)) {}

const Problem& Project::problem() {
  if (!problem_) problem_ = load_problem(find_problem(settings_.problem));
  return *problem_;
}

const std::string& Project::accuracy() {
  const std::vector<std::string>& tiers = problem().contract.accuracies;
  if (settings_.accuracy.empty()) settings_.accuracy = tiers.front();
  if (std::ranges::count(tiers, settings_.accuracy) == 0) {
    throw UsageError(R"(unknown accuracy "{}" ({}))", settings_.accuracy, suggest(settings_.accuracy, tiers));
  }
  return settings_.accuracy;
}

void Project::inherit(std::vector<std::string> earlier) {
  const auto sets = [&](const std::string& key) {
    return std::ranges::any_of(options_.overrides, [&](const std::string& given) { return given.starts_with(key); });
  };
  std::erase_if(earlier, [&](const std::string& old) {
    const std::string key = old.substr(0, old.find('=') + 1);
    const bool of_proposer =
        key == "model=" || key == "agent=" || key == "price=" || key == "effort=" || key == "max_tokens=";
    return sets(key) || (of_proposer && (sets("model=") || sets("agent=")));
  });
  options_.overrides.insert(options_.overrides.begin(), earlier.begin(), earlier.end());
  settings_ = load_settings(settings_file(options_), options_.overrides);
  problem_.reset();
}

void Project::prefer_own_data_accuracy() {
  if (!accuracy_is_named_) settings_.accuracy = adopted_["accuracy"] = problem().own_data_accuracy;
}

void Project::require_not_ledger(const fs::path& output) const {
  for (const char* name : {"hone.db", "hone.db-wal", "hone.db-shm"}) {
    std::error_code missing;
    if (fs::equivalent(output, runs() / name, missing) ||
        fs::weakly_canonical(fs::absolute(output)) == fs::weakly_canonical(fs::absolute(runs() / name))) {
      throw UsageError("{} is the ledger; name another file", output.string());
    }
  }
}

void Project::require_replaceable(const fs::path& file, const std::string& kind, bool force,
                                  const std::function<bool(const std::string&)>& is_own) const {
  require_not_ledger(file);
  if (fs::is_directory(file)) throw UsageError("{} is a folder; name a file", file.string());
  if (force || !fs::is_regular_file(file) || fs::is_empty(file)) return;
  std::string head(std::min<size_t>(fs::file_size(file), 16 * kMiB), '\0');
  std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head));
  if (is_own(head)) return;
  throw UsageError("{} exists, and is not {} as hone wrote it; name another file, or replace it with --force",
                   file.string(), kind);
}

void Project::select(const std::string& problem) {
  settings_.problem = adopted_["problem"] = problem;
  problem_.reset();
}

void Project::adopt(const Bench& bench) {
  if (problem().name != bench.problem) select(bench.problem);
  if (bench.accuracy != problem().contract.accuracies.front() || accuracy_is_named_)
    adopted_["accuracy"] = bench.accuracy;
  settings_.accuracy = bench.accuracy;
}

std::unique_ptr<Ledger> Project::read_ledger() const {
  if (options_.runs && !fs::exists(runs() / "hone.db")) {
    throw UsageError("there is no ledger in {}; --runs takes the folder that holds hone.db", runs().string());
  }
  return std::make_unique<Ledger>(runs(), Ledger::Access::read);
}

std::unique_ptr<Ledger> Project::open_ledger(Ledger::Access access) {
  auto ledger = access == Ledger::Access::read ? read_ledger() : std::make_unique<Ledger>(runs(), access);
  ledger->adopt_earlier_records(problem());
  return ledger;
}

std::unique_ptr<WorkerEvaluator> Project::open_evaluator() {
  if (settings_.evaluator == "popcorn")
    settings_.leaderboard.gpu = destination_of(problem(), settings_.leaderboard).gpu;
  accuracy();
  return open_worker_evaluator(problem(), settings_, runs() / "cache");
}

std::optional<Bench> Project::latest_bench(const Ledger& ledger, std::optional<bool> emulated,
                                           const std::string& device) {
  std::vector<Bench> benches = ledger.benches(problem().name);
  std::ranges::stable_partition(benches, [&](const Bench& bench) { return bench.device == device; });
  for (const bool kind : {false, true}) {
    for (const Bench& bench : benches) {
      const bool wanted = bench.emulated == kind && emulated.value_or(kind) == kind && bench.accuracy == accuracy();
      if (wanted && !ledger.champions(bench).empty()) return bench;
    }
  }
  accuracy();
  return std::nullopt;
}

std::vector<ShippedKernel> Project::starting_kernels() {
  accuracy();  // refuses an unknown tier
  std::vector<ShippedKernel> kernels;
  for (const std::string& file : settings_.start) {
    const fs::path shipped = find_problem(settings_.problem) / file;
    kernels.push_back(
        {file, read_candidate(fs::exists(file) || !fs::exists(shipped) ? fs::path(file) : shipped, problem())});
  }
  if (!kernels.empty()) return kernels;
  std::ranges::copy_if(problem().champions, std::back_inserter(kernels),
                       [&](const ShippedKernel& kernel) { return kernel.accuracy == accuracy(); });
  std::ranges::copy(problem().starts, std::back_inserter(kernels));
  return kernels;
}

Shape Project::shape(const std::string& text) {
  const Shape shape = parse_shape(text).value_or(Shape());
  if (const std::string objection = problem().contract.objection(shape); !objection.empty()) {
    throw UsageError(R"("{}" is not a shape of {}: {}, as in {})", text, problem().name, objection,
                     to_string(problem().benchmarks.front().shape));
  }
  return shape;
}

std::string Project::command_line(const std::string& command, bool scoped) const {
  std::string line = environment_variable("HONE_COMMAND").value_or("hone") + " " + command;
  if (options_.config) line += " --config " + shell_word(*options_.config);
  if (options_.runs) line += " --runs " + shell_word(*options_.runs);
  for (const std::string key : {"problem", "accuracy"}) {
    std::string value;
    for (const std::string& assignment : options_.overrides) {
      if (assignment.starts_with(key + "=")) value = assignment.substr(key.size() + 1);
    }
    if (adopted_.contains(key)) value = adopted_.at(key);
    if (scoped && !value.empty()) line += fmt::format(" --{} {}", key, shell_word(value));
  }
  return line;
}

}  // namespace hone
