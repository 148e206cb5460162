#include "export/package/sweep.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "judge/worker_evaluator.h"
#include "support/error.h"
#include "support/parallel.h"

namespace hone {
namespace {

constexpr size_t kPlannedForEachJudged = 8;

class Sweeper {
 public:
  Sweeper(const Problem& problem, WorkerEvaluator& evaluator, const Compiler& for_gpu, std::vector<Route> routes,
          const SweepRequest& request)
      : problem_(problem),
        evaluator_(evaluator),
        for_gpu_(for_gpu),
        shapes_(sweep_shapes(problem, request.range, request.seed, kPlannedForEachJudged * request.shapes)),
        always_judged_(sweep_shapes(problem, request.range, request.seed, request.shapes).size()),
        result_{std::move(routes)} {
    if (shapes_.empty()) throw UsageError("the range holds no shape of {}", problem.name);
    for (const Route& route : result_.routes) {
      if (std::ranges::count(entries_, route.candidate, &Entry::candidate) > 0) continue;
      entries_.push_back({route.candidate});
    }
    parallel_for(entries_.size(), core_count(),
                 [&](size_t i) { entries_[i].plans = evaluator.survey(entries_[i].candidate, shapes_); });
  }

  // A refusal sends a shape on to the next route, which then has to be judged there.
  Sweep run() {
    for (bool is_settled = false; !is_settled;) {
      const std::vector<Task> tasks = assign();
      compile();
      is_settled = true;
      for (const Task& task : tasks) is_settled = judge(task) && is_settled;
      result_.judged = tasks.size();
    }
    if (result_.judged == 0) throw Error("no kernel of {} runs any shape of the range", problem_.name);
    if (!evaluator_.device().emulated) time_benchmarks();
    return std::move(result_);
  }

 private:
  struct Entry {
    Candidate candidate;
    std::vector<Survey> plans;  // for each shape
    std::set<std::string> named;
    std::set<size_t> passed;
    bool is_dropped = false;
  };
  struct Task {
    Entry* entry;
    size_t shape;
  };

  Entry& entry_of(const Route& route) { return *std::ranges::find(entries_, route.candidate, &Entry::candidate); }

  Entry* serving(size_t shape) {
    for (const Route& route : nearest_first(problem_, result_.routes, shapes_[shape])) {
      if (Entry& entry = entry_of(route); entry.plans[shape]) return &entry;
    }
    return nullptr;
  }

  std::vector<Task> assign() {
    std::vector<Task> tasks;
    result_.unserved = 0;
    for (Entry& entry : entries_) entry.named.clear();
    for (size_t shape = 0; shape < shapes_.size(); ++shape) {
      Entry* entry = serving(shape);
      if (entry == nullptr) {
        result_.unserved += shape < always_judged_ ? 1 : 0;
        continue;
      }
      const size_t before = entry->named.size();
      entry->named.insert(entry->plans[shape]->begin(), entry->plans[shape]->end());
      if (shape < always_judged_ || entry->named.size() > before) tasks.push_back({entry, shape});
    }
    return tasks;
  }

  // Before judging, which then finds each template's instances in the cache. A file that fails shows there too.
  void compile() {
    result_.kernels.clear();
    for (const Entry& entry : entries_) {
      if (!entry.is_dropped) result_.kernels.push_back({entry.candidate});
    }
    parallel_for(result_.kernels.size(), core_count(), [&](size_t i) {
      PackagedKernel& kernel = result_.kernels[i];
      const std::set<std::string>& named = std::ranges::find(entries_, kernel.candidate, &Entry::candidate)->named;
      kernel.build = for_gpu_.compile_plan(kernel.candidate);
      try {
        for_gpu_.compile_kernels(kernel.build, {named.begin(), named.end()});
      } catch (const Fault& fault) {
        if (fault.outcome != Outcome::compile_error) throw;
      }
    });
  }

  // False if the shapes have to be assigned again.
  bool judge(const Task& task) {
    Entry& entry = *task.entry;
    if (entry.is_dropped || entry.passed.contains(task.shape)) return !entry.is_dropped;
    const std::vector<Case> cases = problem_.every_family(shapes_[task.shape]);
    const Case& input = cases[task.shape % cases.size()];
    const Verdict verdict = evaluator_.tester().check(entry.candidate, input, 1).verdict;
    spdlog::debug("{} at {}: {}", problem_.name, to_string(input), verdict.detail);
    if (is_correct(verdict.outcome)) return entry.passed.insert(task.shape).second;
    if (verdict.outcome == Outcome::bad_plan || verdict.outcome == Outcome::compile_error) {
      entry.plans[task.shape].reset();  // the package finds the same, and passes over it
      return false;
    }
    const auto is_its = [&](const Route& route) { return route.candidate == entry.candidate; };
    const std::string finding = fmt::format("{} at {}: {}: {}", std::ranges::find_if(result_.routes, is_its)->origin,
                                            to_string(input), to_string(verdict.outcome), verdict.detail);
    if (is_blameless(verdict.outcome) || is_its(result_.routes.back()))
      throw Error("{} cannot be packaged for this range. {}. Leave such shapes out with --range", problem_.name,
                  finding);
    result_.dropped.push_back(finding);
    std::erase_if(result_.routes, is_its);
    entry.is_dropped = true;
    return false;
  }

  void time_benchmarks() {
    for (const Shape& shape : shapes_of(problem_.benchmarks)) {
      const auto index = static_cast<size_t>(std::ranges::find(shapes_, shape) - shapes_.begin());
      const Entry* entry = index < shapes_.size() ? serving(index) : nullptr;
      if (entry == nullptr) continue;
      const Verdict verdict = evaluator_.tester().time(entry->candidate, shape, std::nullopt).verdict;
      if (is_correct(verdict.outcome)) result_.times[shape] = verdict.shapes.at(0).time;
    }
  }

  const Problem& problem_;
  WorkerEvaluator& evaluator_;
  const Compiler& for_gpu_;
  std::vector<Shape> shapes_;
  size_t always_judged_;  // the first shapes
  std::vector<Entry> entries_;
  Sweep result_;
};

}  // namespace

Sweep sweep_range(const Problem& problem, WorkerEvaluator& evaluator, const Compiler& for_gpu,
                  std::vector<Route> routes, const SweepRequest& request) {
  return Sweeper(problem, evaluator, for_gpu, std::move(routes), request).run();
}

}  // namespace hone
