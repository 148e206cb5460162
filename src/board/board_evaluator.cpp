#include "board/board_evaluator.h"

#include <cmath>

#include "board/board_queue.h"
#include "export/card_check.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

using Entry = BoardQueue::Entry;

// The board cannot interleave two kernels, and one file's times differ by more than a local promotion needs.
constexpr double kLeastSpeedup = 1.03;

class BoardEvaluator : public Evaluator {
 public:
  BoardEvaluator(std::unique_ptr<WorkerEvaluator> emulator, Ledger& ledger, const Problem& problem,
                 const Settings& settings, const fs::path& runs)
      : emulator_(std::move(emulator)),
        problem_(problem),
        destination_(destination_of(problem, settings.leaderboard)),
        card_(board_card(destination_.gpu)),
        check_(problem, destination_.gpu, runs / "cache", settings.limits),
        queue_(ledger, problem, settings, runs) {
    if (destination_.board.empty())
      throw UsageError("{} has no board to be timed on: set leaderboard.board", problem.name);
    card_.name = fmt::format("{} of {}", destination_.gpu, destination_.board);
    card_.emulated = false;
  }

  [[nodiscard]] const DeviceInfo& device() const override { return card_; }
  [[nodiscard]] int lanes() const override { return static_cast<int>(shapes_of(problem_.benchmarks).size()); }

  [[nodiscard]] Bench bench() const override {
    Bench bench{{}, problem_.name, problem_.version, emulator_->bench().accuracy, card_.name, "the board's NVRTC"};
    for (const Shape& shape : shapes_of(problem_.benchmarks)) {
      bench.shapes.push_back({shape, static_cast<int>(cases_at(problem_.benchmarks, shape).size()),
                              card_.floor(problem_.contract, shape)});
    }
    return bench;
  }

  Verdict judge(const Candidate& candidate, const Scope& scope, const std::vector<Champion>& champions) override {
    const Clock::time_point start = Clock::now();
    std::shared_ptr<void> announcement = queue_.announce();
    Verdict verdict = emulator_->judge(candidate, {.thorough = true}, {});
    verdict.shapes.clear();
    for (CaseResult& result : verdict.cases) result.timing.reset();
    if (!is_correct(verdict.outcome)) return verdict;
    try {
      std::vector<Entry> entries = compile(candidate, scope);
      compete(queue_.measure(std::move(entries), std::move(announcement)), champions, verdict);
    } catch (const Fault& fault) {
      verdict = {fault.outcome, fault.what(), fault.log, verdict.kernels};
    }
    verdict.total_time = Clock::now() - start;
    return verdict;
  }

 private:
  std::vector<Entry> compile(const Candidate& candidate, const Scope& scope) {
    std::vector<Entry> entries;
    const std::vector<Shape> shapes = shapes_of(problem_.benchmarks);
    const auto enter = [&](const Shape& shape) {
      if (std::ranges::count(shapes, shape) > 0 && check_.build(candidate, shape))
        entries.push_back({shape, candidate});
    };
    if (scope.shape) enter(*scope.shape);
    if (!scope.shape || (entries.empty() && scope.spread)) std::ranges::for_each(shapes, enter);
    if (entries.empty()) throw Fault(Outcome::bad_plan, "the plan declines what the board would time");
    return entries;
  }

  static const ShapeResult& result_of(const Entry& entry) {
    if (entry.failure) throw Fault(entry.failure->outcome, entry.failure->detail, entry.failure->log);
    return entry.result.value();
  }

  void compete(const std::vector<Entry>& first, const std::vector<Champion>& champions, Verdict& verdict) {
    std::vector<Entry> hopeful;
    for (const Entry& entry : first) {
      ShapeResult& result = verdict.shapes.emplace_back(result_of(entry));
      for (const CaseResult& timed : entry.cases) verdict.add(timed);
      const Champion* champion = champion_of(champions, entry.shape);
      result.promoted = champion == nullptr;
      if (champion == nullptr) continue;
      const double speedup = champion->time / result.time;
      result.rival = champion->attempt;
      result.speedup = {speedup, speedup, speedup, 1};
      if (speedup > kLeastSpeedup) hopeful.push_back({entry.shape, entry.candidate});
    }
    for (const Entry& again : queue_.measure(hopeful)) {
      ShapeResult& result = *std::ranges::find(verdict.shapes, again.shape, &ShapeResult::shape);
      const Micros to_beat = champion_of(champions, again.shape)->time;
      const auto [fast, slow] = std::minmax({result.time, result_of(again).time});
      result.time = Micros(std::sqrt(fast.count() * slow.count()));
      result.speedup = {to_beat / result.time, to_beat / slow, to_beat / fast, 2};
      result.promoted = to_beat / slow > kLeastSpeedup;
    }

    std::vector<std::string> parts;
    for (const ShapeResult& result : verdict.shapes) {
      parts.push_back(fmt::format("{}: {} on the board{}", to_string(result.shape),
                                  format_time(result.time, false, result.error),
                                  result.speedup ? fmt::format(", {:.3f}x", result.speedup->estimate) : ""));
    }
    verdict.outcome =
        std::ranges::any_of(verdict.shapes, &ShapeResult::promoted) ? Outcome::promoted : Outcome::not_faster;
    verdict.detail = join(parts, "; ");
  }

  std::unique_ptr<WorkerEvaluator> emulator_;
  const Problem& problem_;
  Destination destination_;
  DeviceInfo card_;
  CardCheck check_;
  BoardQueue queue_;
};

}  // namespace

std::unique_ptr<Evaluator> open_board_evaluator(std::unique_ptr<WorkerEvaluator> emulator, Ledger& ledger,
                                                const Problem& problem, const Settings& settings,
                                                const fs::path& runs) {
  return std::make_unique<BoardEvaluator>(std::move(emulator), ledger, problem, settings, runs);
}

}  // namespace hone
