#include "cli/context.h"

#include <algorithm>

#include "config/problem_folder.h"
#include "config/settings_file.h"
#include "leaderboard/export.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone::cli {
namespace {

std::optional<fs::path> settings_file(const Options& options) {
  if (options.config) return *options.config;
  return fs::exists("config.yaml") ? std::optional<fs::path>("config.yaml") : std::nullopt;
}

std::string shell_word(const std::string& text) {
  const bool plain = text.find_first_of(" \t\n'\"\\$&|;<>()*?[]{}#~`!") == std::string::npos;
  return plain ? text : "'" + replace_all(text, "'", R"('\'')") + "'";
}

}  // namespace

Context::Context(Options options)
    : options_(std::move(options)), settings_(load_settings(settings_file(options_), options_.overrides)) {}

const Problem& Context::problem() {
  if (!problem_) problem_ = load_problem(find_problem(settings_.problem));
  return *problem_;
}

const std::string& Context::accuracy() {
  const std::vector<std::string>& tiers = problem().contract.accuracies;
  if (settings_.accuracy.empty()) settings_.accuracy = tiers.front();
  if (std::ranges::count(tiers, settings_.accuracy) == 0) {
    throw UsageError(R"(unknown accuracy "{}" ({}))", settings_.accuracy, suggest(settings_.accuracy, tiers));
  }
  return settings_.accuracy;
}

void Context::inherit(std::vector<std::string> earlier) {
  const auto sets = [&](const std::string& key) {
    return std::ranges::any_of(options_.overrides, [&](const std::string& given) { return given.starts_with(key); });
  };
  std::erase_if(earlier, [&](const std::string& old) {
    const std::string key = old.substr(0, old.find('=') + 1);
    return sets(key) || (sets("model=") && (key == "price=" || key == "effort="));
  });
  options_.overrides.insert(options_.overrides.begin(), earlier.begin(), earlier.end());
  settings_ = load_settings(settings_file(options_), options_.overrides);
  problem_.reset();
}

void Context::require_not_ledger(const fs::path& output) const {
  std::error_code missing;
  if (fs::equivalent(output, runs() / "hone.db", missing))
    throw UsageError("{} is the ledger; name another file", output.string());
}

void Context::select(const std::string& problem) {
  settings_.problem = problem;
  problem_.reset();
}

void Context::adopt(const Bench& bench) {
  if (problem().name != bench.problem) select(bench.problem);
  settings_.accuracy = bench.accuracy;
}

std::unique_ptr<LocalEvaluator> Context::open_evaluator() {
  if (settings_.evaluator == "popcorn")
    settings_.leaderboard.gpu = destination_of(problem(), settings_.leaderboard).gpu;
  accuracy();
  return open_local_evaluator(problem(), settings_, runs() / "cache");
}

std::optional<Bench> Context::latest_bench(const Ledger& ledger, std::optional<bool> emulated) {
  const std::vector<Bench> benches = ledger.benches(problem().name);
  for (const bool kind : {false, true}) {
    for (const Bench& bench : benches) {
      const bool wanted = bench.emulated == kind && emulated.value_or(kind) == kind && bench.accuracy == accuracy();
      if (wanted && !ledger.champions(bench).empty()) return bench;
    }
  }
  accuracy();
  return std::nullopt;
}

std::vector<ShippedKernel> Context::starting_kernels() {
  accuracy();  // refuses an unknown tier
  std::vector<ShippedKernel> kernels;
  for (const std::string& file : settings_.start) {
    const fs::path shipped = find_problem(settings_.problem) / file;
    kernels.push_back(
        {file, {read_text(fs::exists(file) || !fs::exists(shipped) ? fs::path(file) : shipped, kSourceLimit)}});
  }
  if (!kernels.empty()) return kernels;
  std::ranges::copy_if(problem().champions, std::back_inserter(kernels),
                       [&](const ShippedKernel& kernel) { return kernel.accuracy == accuracy(); });
  std::ranges::copy(problem().starts, std::back_inserter(kernels));
  return kernels;
}

Shape Context::shape(const std::string& text) {
  const Shape shape = parse_shape(text).value_or(Shape());
  if (const std::string objection = problem().contract.objection(shape); !objection.empty()) {
    throw UsageError(R"("{}" is not a shape of {}: {}, as in {})", text, problem().name, objection,
                     to_string(problem().benchmarks.front().shape));
  }
  return shape;
}

std::string Context::command_line(const std::string& command, bool scoped) const {
  std::string line = environment_variable("HONE_COMMAND").value_or("hone") + " " + command;
  if (options_.config) line += " --config " + shell_word(*options_.config);
  if (options_.runs) line += " --runs " + shell_word(*options_.runs);
  for (const std::string& assignment : options_.overrides) {
    for (const std::string key : {"problem", "accuracy"}) {
      if (scoped && assignment.starts_with(key + "="))
        line += fmt::format(" --{} {}", key, shell_word(assignment.substr(key.size() + 1)));
    }
  }
  return line;
}

int64_t parse_count(const std::string& text, const std::string& flag) {
  const int64_t count = parse_integer(text).value_or(-1);
  if (count < 0) throw UsageError(R"({} takes a number from 0 up, not "{}")", flag, text);
  return count;
}

int64_t parse_id(const std::string& text, const std::string& of_what) {
  const std::optional<int64_t> id = parse_integer(text.starts_with('#') ? text.substr(1) : text);
  if (!id) throw UsageError(R"("{}" is not the number of {}; `hone history` lists them)", text, of_what);
  return *id;
}

}  // namespace hone::cli
