#include "judge/worker_evaluator.h"

#include <spdlog/spdlog.h>

#include <atomic>
#include <cmath>

#include "compile/toolkit.h"
#include "core/no_gpu_error.h"
#include "judge/draft_tester.h"
#include "judge/judge.h"
#include "pool/counters.h"
#include "pool/sources.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

Setup make_setup(const Problem& problem, const Settings& settings, bool emulated) {
  return {emulated,
          true,
          settings.limits,
          rules_for(problem, settings, emulated),
          board_card(settings.evaluator == "popcorn" ? settings.leaderboard.gpu : "H100"),
          settings.sanitize && !emulated,
          problem.torch,
          problem.torch ? python_for_workers(settings) : Interpreter()};
}

class PooledEvaluator : public WorkerEvaluator {
 public:
  PooledEvaluator(const Problem& problem, const Settings& settings, const fs::path& cache_folder, bool emulated,
                  std::string missing_gpu)
      : problem_(problem),
        setup_(make_setup(problem, settings, emulated)),
        missing_gpu_(std::move(missing_gpu)),
        cache_folder_(cache_folder),
        builder_(problem, setup_, cache_folder, open_source(settings, emulated)),
        suite_(problem, emulated) {}

  void prepare() { builder_.problem_program(suite_.everything()); }

  [[nodiscard]] const DeviceInfo& device() const override { return builder_.device(); }
  [[nodiscard]] const std::string& missing_gpu() const override { return missing_gpu_; }
  DraftTester& tester() override { return tester_; }

  [[nodiscard]] Bench bench() const override {
    Bench bench{{},
                problem_.name,
                problem_.version,
                setup_.rules.accuracy,
                device().name,
                builder_.compiler().identity(),
                device().emulated};
    for (const Shape& shape : shapes_of(suite_.benchmarks())) {
      const auto weight = static_cast<int>(cases_at(suite_.benchmarks(), shape).size());
      bench.shapes.push_back({shape, weight, device().floor(problem_.contract, shape)});
    }
    return bench;
  }

  // While one candidate holds a worker, up to five more can compile.
  [[nodiscard]] int lanes() const override {
    return std::clamp(core_count() / 2, 2 * builder_.workers(), 6 * builder_.workers());
  }

  Verdict judge(const Candidate& candidate, const Scope& scope, const std::vector<Champion>& champions) override {
    return new_judge().challenge(candidate, scope, champions);
  }

  Baselines time_baselines(const Shape& shape) override {
    Baselines baselines;
    if (!problem_.torch || device().emulated) return baselines;
    spdlog::info("Timing PyTorch at {}", to_string(shape));
    const std::vector<Case> cases = suite_.timed_at(shape);
    for (const auto& [name, compiled] : {std::pair(kEagerBaseline, false), std::pair(kCompiledBaseline, true)}) {
      try {
        double logarithms = 0;
        for (const Case& input : cases)
          logarithms += std::log(result_of(builder_.worker(), BaselineRequest{input, compiled}).count());
        baselines[name] = Micros(std::exp(logarithms / static_cast<double>(cases.size())));
      } catch (const Fault& fault) {
        spdlog::warn("{} has no time at {}: {}", name, to_string(shape), clip(fault.what(), 300));
      }
    }
    return baselines;
  }

  std::string counters(const Candidate& candidate, const Shape& shape, const std::string& kernel) override {
    if (device().emulated || !has_counters_) return "";
    try {
      BuiltCandidate built = builder_.enter(candidate);
      const Workload work = builder_.workload(built, {cases_at(suite_.benchmarks(), shape).at(0)});
      const auto [text, access] = result_of(builder_.worker(), CountersRequest{work, kernel});
      if (access == CounterAccess::no_tool) has_counters_ = false;
      if (access == CounterAccess::no_permission && has_counters_.exchange(false)) {
        spdlog::warn("prompts will have no hardware counters: {}", kCounterPermissionAdvice);
      }
      if (text.empty()) return "";
      return fmt::format("Nsight Compute, on the first launch of {}:\n{}", kernel.substr(0, kernel.find('<')), text);
    } catch (const Fault&) {
      return "";  // a prompt can do without
    }
  }

  bool accepts(const Candidate& candidate, const Shape& shape) override {
    BuiltCandidate built = builder_.enter(candidate);
    return !builder_.accepted(built, {{shape}}).empty();
  }

  std::vector<Survey> survey(const Candidate& candidate, const std::vector<Shape>& shapes) override {
    BuiltCandidate built = builder_.enter(candidate);
    std::vector<Survey> found;
    for (const Shape& shape : shapes) {
      try {
        builder_.accepted(built, {{shape}});
      } catch (const Fault& fault) {
        if (fault.outcome != Outcome::bad_plan) throw;
      }
      found.push_back(built.plans[shape]);
    }
    return found;
  }

  void compile_problem_for_gpu() override {
    std::vector<std::string> names;
    for (const CompiledKernel& kernel : builder_.problem_program(Suite(problem_, false).everything()).kernels)
      names.push_back(kernel.usage.name);
    const Compiler compiler(problem_.headers, {.architecture = device().architecture(), .draft = true}, cache_folder_,
                            setup_.limits);
    try {
      Build build = compiler.compile_plan(problem_.checker, true);
      compiler.compile_kernels(build, names);
    } catch (const Fault& fault) {
      throw Error("the problem.cu of {} runs on the emulator, but does not compile for a GPU:\n{}", problem_.name,
                  fault.log.empty() ? fault.what() : fault.log);
    }
  }

  Verdict replay(const Candidate& candidate, const std::optional<Shape>& shape, Gate gate) override {
    return new_judge().replay(candidate, shape, gate);
  }

  std::optional<Applied> apply(const Candidate& candidate, const Shape& shape,
                               const std::vector<std::string>& inputs) override {
    BuiltCandidate built = builder_.enter(candidate);
    const Workload work = builder_.workload(built, {problem_.every_family(shape).front()});
    if (work.cases.empty()) return std::nullopt;
    return result_of(builder_.worker(), ApplyRequest{work, inputs});
  }

  std::vector<Residual> spoil(const Candidate& candidate, const std::vector<Case>& cases) override {
    BuiltCandidate built = builder_.enter(candidate);
    const Workload work = builder_.workload(built, cases);
    if (work.cases.empty()) throw Fault(Outcome::bad_plan, "the plan declines " + to_string(cases.front().shape));
    return result_of(builder_.worker(), SpoilRequest{work});
  }

 private:
  Judge new_judge() { return {problem_, suite_, builder_, setup_}; }

  const Problem& problem_;
  Setup setup_;
  std::string missing_gpu_;
  fs::path cache_folder_;
  CandidateBuilder builder_;
  Suite suite_;
  PooledTester tester_{problem_, suite_, builder_};
  std::atomic<bool> has_counters_ = true;  // until the tool proves to be missing or forbidden
};

Error unusable_gpu(const std::string& reason) {
  return Error("cannot use a GPU: {}. `--evaluator emulator` needs none", reason);
}

// Nothing if this machine has a GPU that works. Throws Error if it has one that cannot be used.
std::optional<std::string> why_no_gpu() {
  try {
    probe_gpu();
    return std::nullopt;
  } catch (const NoGpuError& error) {
    return error.what();
  } catch (const Error& error) {
    throw unusable_gpu(error.what());
  }
}

}  // namespace

std::unique_ptr<WorkerEvaluator> open_worker_evaluator(const Problem& problem, const Settings& settings,
                                                       const fs::path& cache_folder) {
  std::unique_ptr<PooledEvaluator> evaluator;
  std::string missing_gpu;
  if (const std::optional<bool> emulated = remote_emulation(settings)) {
    evaluator = std::make_unique<PooledEvaluator>(problem, settings, cache_folder, *emulated, "");
  } else if (settings.evaluator != "emulator" && settings.evaluator != "popcorn") {
    try {
      evaluator = std::make_unique<PooledEvaluator>(problem, settings, cache_folder, false, "");
    } catch (const Error&) {
      const std::optional<std::string> absence = why_no_gpu();
      if (!absence) throw;  // the card works, so the fault is elsewhere: in the problem's Python, say
      if (settings.evaluator == "gpu") throw unusable_gpu(*absence);
      missing_gpu = *absence;
    }
  }
  if (!evaluator) evaluator = std::make_unique<PooledEvaluator>(problem, settings, cache_folder, true, missing_gpu);
  evaluator->prepare();
  return evaluator;
}

DeviceInfo probe_gpu() { return WorkerClient({}).device(); }

}  // namespace hone
