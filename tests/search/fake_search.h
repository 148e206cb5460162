#pragma once

// The search in one process, with a real ledger. A kernel's text says how it fares, and a function plays the model.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <atomic>
#include <functional>
#include <mutex>

#include "search/loop.h"
#include "support/text.h"

namespace hone::test {

// `more` may hold knobs, and the words "wrong" and "hangs".
inline Candidate kernel_of(int microseconds, const std::string& more = "") {
  return {fmt::format("int us = {};\nHONE_PLAN(Plan&, const Io&) {{}}\n{}\n", microseconds, more)};
}

inline Completion reply_with(const Candidate& kernel, const std::string& idea = "an idea") {
  return {.answer = {fmt::format("Idea: {}\n```cuda\n{}```\n", idea, kernel.source), {.input = 3000, .output = 100}}};
}

class TextEvaluator : public Evaluator {
 public:
  [[nodiscard]] const DeviceInfo& device() const override { return device_; }
  [[nodiscard]] Bench bench() const override { return {.problem = "p", .shapes = {{{{1}}, 1}, {{{2}}, 1}}}; }

  Verdict judge(const Candidate& candidate, const Scope& scope, const std::vector<Champion>& champions) override {
    if (contains(candidate.source, "hangs")) return {Outcome::timeout};
    if (contains(candidate.source, "wrong")) return {Outcome::wrong};
    const Micros time(std::stod(candidate.source.substr(candidate.source.find('=') + 1)));
    Verdict verdict{.outcome = Outcome::not_faster, .log = log, .kernels = {{"k"}}};
    for (const BenchShape& entry : bench().shapes) {
      if (scope.shape && *scope.shape != entry.shape && !scope.spread) continue;
      ShapeResult result{.shape = entry.shape, .time = time, .promoted = true, .steps = {{"k", 1, time}}};
      if (const Champion* champion = champion_of(champions, entry.shape)) {
        const double speedup = champion->time / time;
        result.rival = champion->attempt;
        result.speedup = {speedup, speedup, speedup, 1};
        result.promoted = speedup > 1;
      }
      if (result.promoted) verdict.outcome = Outcome::promoted;
      verdict.shapes.push_back(result);
    }
    return verdict;
  }

  std::string counters(const Candidate& /*candidate*/, const Shape& /*shape*/, const std::string& /*kernel*/) override {
    return profile ? profile() : "";
  }

  std::string log;
  std::function<std::string()> profile;

 private:
  DeviceInfo device_{.name = "card"};
};

class ScriptedModel : public LanguageModel {
 public:
  using Script = std::function<Completion(size_t index, const Prompt&)>;

  explicit ScriptedModel(Script script) : script_(std::move(script)) {}

  [[nodiscard]] const ModelSettings& settings() const override { return settings_; }
  Completion complete(const Prompt& prompt, int64_t /*max_tokens*/, const Watcher& /*watcher*/) override {
    return script_(calls_++, prompt);
  }

 private:
  Script script_;
  ModelSettings settings_{.model = "scripted"};
  std::atomic<size_t> calls_ = 0;
};

class FakeSearch : public testing::Test {
 protected:
  // Goes to the bench of this device and version of the problem, with a new run.
  void open_bench(const std::string& device, const std::string& version) {
    Bench bench = evaluator_.bench();
    bench.device = device;
    bench.version = version;
    context_.bench = ledger_.add_bench(bench);
    context_.run = ledger_.add_run({.bench = context_.bench.id, .command = "run"});
  }

  void SetUp() override { open_bench("card", "1"); }

  void seed(const SeedPlan& plan) { Seeder(context_, recorder_, plan).seed(); }

  Attempt enter(const Candidate& kernel, const std::optional<Shape>& shape = std::nullopt) {
    return recorder_.judge(recorder_.enter({.proposer = "user", .shape = shape, .candidate = kernel}));
  }

  // Seeds `starts_`, and goes on with the current run until it has had this many attempts.
  Ending search(int64_t attempts, const ScriptedModel::Script& script = {}) {
    context_.run.budget.attempts = attempts;
    Models models;
    if (script) {
      models.proposers.push_back(std::make_unique<ScriptedModel>([&](size_t index, const Prompt& prompt) {
        std::unique_lock lock(mutex_);
        prompts_.push_back(prompt);
        lock.unlock();
        return script(index, prompt);
      }));
    }
    RunEnding ending({}, settings_.calls);
    Seeder seeder(context_, recorder_, {starts_});
    Loop loop(context_, recorder_, seeder, ending, models, settings_);
    seeder.seed();
    return loop.run(1);
  }

  [[nodiscard]] std::vector<Attempt> attempts(const std::string& proposer) const {
    return ledger_.summaries(
        ledger_.search({.bench = context_.bench.id, .proposer = proposer, .descending = false}).ids);
  }

  [[nodiscard]] std::vector<double> champion_times() const {
    std::vector<double> times;
    for (const Champion& champion : ledger_.champions(context_.bench)) times.push_back(champion.time.count());
    return times;
  }

  const Shape first_{{1}}, second_{{2}};
  TempDir folder_;
  Ledger ledger_{folder_.path(), Ledger::Access::write};
  TextEvaluator evaluator_;
  Problem problem_{.name = "p", .contract = {.dims = {"n"}}, .headers = {{"hone/io.cuh", "struct Io {\n\n"}}};
  RunContext context_{ledger_, evaluator_, problem_};
  AttemptRecorder recorder_{context_};
  SearchSettings settings_{.plateau = 1000};
  std::vector<ShippedKernel> starts_{{"start.cu", kernel_of(100)}};
  std::mutex mutex_;
  std::vector<Prompt> prompts_;
};

}  // namespace hone::test
