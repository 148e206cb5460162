#include "judge/judge.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "judge/checks.h"
#include "judge/timing.h"

namespace hone {

Verdict Judge::challenge(const Candidate& candidate, const Scope& scope, const std::vector<Champion>& champions) {
  champions_ = champions;
  return run_stages(candidate, [&] {
    if (exam_.problem.blank) require_every_test();
    while (true) {
      try {
        return compete(scope);
      } catch (const ChampionFault& fault) {
        settle(fault);
        exam_.verdict.shapes.clear();  // a race against that champion at another shape is void too
      }
    }
  });
}

Verdict Judge::replay(const Candidate& candidate, const std::optional<Shape>& shape, Gate gate) {
  return run_stages(candidate, [&] {
    std::vector<Shape> shapes = served_shapes();
    std::erase_if(shapes, [&](const Shape& other) { return shape && other != *shape; });
    if (shapes.empty()) {
      check_untimed({shape}, gate);
      if (!shape) return;
      race_at(exam_, *shape, Stage::measure);
    } else {
      if (gate == Gate::full) check_until_failure(exam_, repeated(exam_.suite.small()));
      for (const Shape& timed : shapes) race_at(exam_, timed, Stage::measure);
      if (gate == Gate::full) {
        check_all(exam_, exam_.suite.gate(shapes));
        redraw_close_cases(exam_);
      }
    }
    conclude(exam_.verdict, setup_.emulated);
  });
}

Verdict Judge::run_stages(const Candidate& candidate, const std::function<void()>& stages) {
  exam_.run(candidate, [&] {
    exam_.accepted(exam_.suite.everything());  // one visit to the worker for all of the plans
    stages();
  });
  return exam_.verdict;
}

void Judge::compete(const Scope& scope) {
  std::vector<Shape> others = served_shapes();
  std::vector<Shape> first;
  if (scope.shape && std::erase(others, *scope.shape) > 0) {
    first = {*scope.shape};
  } else if (!scope.shape || scope.spread) {
    first = std::exchange(others, {});
  }
  if (first.empty()) return check_untimed(scope, Gate::full);

  // 1. The small cases, and the timed ones.
  std::vector<Case> opening = repeated(exam_.suite.small());
  std::ranges::copy(benchmarks_at(first), std::back_inserter(opening));
  check_until_failure(exam_, opening);

  // 2. A short race. A likely winner may go on to the other shapes.
  std::vector<Shape> hopeful = screen(first);
  if (scope.spread && !hopeful.empty()) {
    check_until_failure(exam_, benchmarks_at(others));
    std::ranges::copy(screen(others), std::back_inserter(hopeful));
  }

  // 3. The full gate, the final race, and compute-sanitizer for a winner.
  if (scope.thorough || !hopeful.empty()) {
    const std::vector<Case> gate = exam_.suite.gate(scope.thorough ? first : hopeful);
    scope.thorough ? check_all(exam_, gate) : check_until_failure(exam_, gate);
    redraw_close_cases(exam_);
    for (const Shape& shape : hopeful) race_at(exam_, shape, Stage::final, champion_of(champions_, shape));
    if (setup_.sanitize && std::ranges::any_of(exam_.verdict.shapes, &ShapeResult::promoted)) sanitize(exam_, gate);
  }
  conclude(exam_.verdict, setup_.emulated);
}

// Returns if the candidate can compete again, which each champion causes at most twice.
void Judge::settle(const ChampionFault& fault) {
  const Blame blame = blame_for(fault, setup_.limits);
  if (blame == Blame::surroundings) {
    throw Fault(Outcome::inconclusive,
                fmt::format("the champion #{} could not race: {}", number(fault.champion), fault.what()), fault.log);
  }
  if (blame == Blame::unclear && overdue_.insert(fault.champion).second) return;

  const std::string reason = fmt::format("{}: {}", to_string(fault.outcome), fault.what());
  exam_.verdict.dethroned.push_back({fault.champion, reason});
  exam_.remarks.push_back(fmt::format("the champion #{} is dethroned ({})", number(fault.champion), reason));
  spdlog::warn("{}", exam_.remarks.back());  // the ledger may ask for another verdict, which will not know of it
  std::erase_if(champions_, [&](const Champion& champion) { return champion.attempt == fault.champion; });
}

// An export has nothing to fall back on if the problem comes without a kernel.
void Judge::require_every_test() {
  const std::vector<Case> accepted = exam_.accepted(exam_.problem.tests);
  for (const Case& input : exam_.problem.tests) {
    if (std::ranges::count(accepted, input) > 0) continue;
    throw Fault(Outcome::bad_plan, fmt::format("the plan declines {}, and the problem has no other kernel to serve it",
                                               to_string(input.shape)));
  }
}

// A shape that is not one of this device's benchmarks can still be checked.
void Judge::check_untimed(const Scope& scope, Gate gate) {
  std::vector<Case> cases;
  if (scope.shape && !scope.spread) {
    cases = exam_.accepted(exam_.problem.every_family(*scope.shape));
    if (cases.empty()) throw declined(to_string(*scope.shape));
    std::ranges::copy(exam_.suite.stress_cases(*scope.shape), std::back_inserter(cases));
    if (gate != Gate::full) cases.resize(1);
  } else if (setup_.emulated) {
    cases = exam_.accepted(exam_.suite.single_matrices());
    if (!cases.empty()) cases = repeated({cases.front()});
  }
  if (cases.empty()) throw declined("every benchmark shape");

  try {
    check_all(exam_, cases);
  } catch (const Fault& fault) {
    if (!setup_.emulated || fault.cause != Cause::run_limit) throw;
    throw Fault(Outcome::inconclusive, std::string("too large to emulate: ") + fault.what());
  }
  exam_.verdict.outcome = Outcome::not_faster;
  exam_.verdict.detail = fmt::format("correct at {}, which is not timed on the {}", to_string(cases.front().shape),
                                     setup_.emulated ? "emulator" : "GPU");
}

std::vector<Shape> Judge::served_shapes() { return shapes_of(exam_.accepted(exam_.suite.benchmarks())); }

std::vector<Shape> Judge::screen(const std::vector<Shape>& shapes) {
  std::vector<Shape> hopeful;
  for (const Shape& shape : shapes) {
    if (race_at(exam_, shape, Stage::screen, champion_of(champions_, shape))) hopeful.push_back(shape);
  }
  return hopeful;
}

std::vector<Case> Judge::benchmarks_at(const std::vector<Shape>& shapes) const {
  std::vector<Case> found;
  for (const Shape& shape : shapes)
    std::ranges::copy(cases_at(exam_.suite.benchmarks(), shape), std::back_inserter(found));
  return found;
}

}  // namespace hone
