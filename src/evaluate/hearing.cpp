#include "evaluate/hearing.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>

#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

std::vector<Case> at_shapes(const std::vector<Case>& cases, const std::vector<Shape>& shapes) {
  std::vector<Case> found;
  for (const Shape& shape : shapes) std::ranges::copy(cases_at(cases, shape), std::back_inserter(found));
  return found;
}

// Twice each, which meets both poisons and, on the emulator, both orders of threads.
std::vector<Case> repeated(const std::vector<Case>& cases) {
  std::vector<Case> result;
  for (const Case& input : cases) result.insert(result.end(), 2, input);
  return result;
}

// For a call that was wrong before the checker saw it, as one that leaves NaN is.
CaseResult unmeasured(const Case& input, const Contract& contract) {
  CaseResult result{input};
  for (const std::string& name : contract.residuals) {
    result.residuals.push_back({name, std::numeric_limits<double>::infinity()});
  }
  return result;
}

std::string describe(const ShapeResult& result, bool emulated) {
  std::string text = fmt::format("{}: {}", to_string(result.shape), format_time(result.time, emulated, result.error));
  if (!result.speedup || !result.rival) return text;
  return text + fmt::format(", {:.3f}x the speed of #{}", result.speedup->estimate, number(*result.rival));
}

}  // namespace

Verdict Hearing::challenge(const Candidate& candidate, const Scope& scope, const std::vector<Champion>& champions) {
  champions_ = champions;
  return hear(candidate, [&] { compete(scope); });
}

Verdict Hearing::replay(const Candidate& candidate, const std::optional<Shape>& shape, Gate gate) {
  return hear(candidate, [&] {
    std::vector<Shape> shapes = served_shapes();
    std::erase_if(shapes, [&](const Shape& other) { return shape && other != *shape; });
    if (shapes.empty()) {
      check_untimed({shape}, gate);
      if (!shape) return;
      race(*shape, Stage::measure);
      return conclude();
    }
    if (gate == Gate::full) check(repeated(suite_.small()));
    for (const Shape& timed : shapes) race(timed, Stage::measure);
    if (gate == Gate::full) check_all(suite_.gate(shapes));
    conclude();
  });
}

Verdict Hearing::hear(const Candidate& candidate, const std::function<void()>& stages) {
  const auto start = Clock::now();
  std::string failure_log;
  try {
    entrant_ = workbench_.enter(candidate);
    workbench_.accepted(entrant_, suite_.everything());  // one visit to the worker for all of the plans
    stages();
  } catch (const Fault& fault) {
    verdict_.outcome = fault.outcome;
    verdict_.detail = fault.what();
    failure_log = fault.log;
    for (ShapeResult& result : verdict_.shapes) result.promoted = false;
  }
  verdict_.total_time = Clock::now() - start;
  verdict_.compile_time = entrant_.build.program.images.empty() ? verdict_.total_time : entrant_.build.time;
  verdict_.log = failure_log + entrant_.build.log;
  for (const CompiledKernel& kernel : entrant_.build.program.kernels) verdict_.kernels.push_back(kernel.usage);
  return verdict_;
}

// An export has nothing to fall back on if the problem comes without a kernel.
void Hearing::require_every_test() {
  const std::vector<Case> accepted = workbench_.accepted(entrant_, problem_.tests);
  for (const Case& input : problem_.tests) {
    if (std::ranges::count(accepted, input) > 0) continue;
    throw Fault(Outcome::bad_plan, fmt::format("the plan declines {}, and the problem has no other kernel to serve it",
                                               to_string(input.shape)));
  }
}

void Hearing::compete(const Scope& scope) {
  if (problem_.blank) require_every_test();
  std::vector<Shape> others = served_shapes();
  std::vector<Shape> first;
  if (scope.shape && std::erase(others, *scope.shape) > 0) {
    first = {*scope.shape};
  } else if (!scope.shape || scope.spread) {
    first = std::exchange(others, {});
  }
  if (first.empty()) return check_untimed(scope, Gate::full);

  std::vector<Case> opening = repeated(suite_.small());
  std::ranges::copy(at_shapes(suite_.benchmarks(), first), std::back_inserter(opening));
  check(opening);
  std::vector<Shape> hopeful = screen(first);
  if (scope.spread && !hopeful.empty()) {
    check(at_shapes(suite_.benchmarks(), others));
    std::ranges::copy(screen(others), std::back_inserter(hopeful));
  }

  if (scope.thorough || !hopeful.empty()) {
    const std::vector<Case> gate = suite_.gate(scope.thorough ? first : hopeful);
    scope.thorough ? check_all(gate) : check(gate);
    for (const Shape& shape : hopeful) race(shape, Stage::final);
    if (std::ranges::any_of(verdict_.shapes, &ShapeResult::promoted)) sanitize(gate);
  }
  conclude();
}

// A shape that is not one of this device's benchmarks can still be checked.
void Hearing::check_untimed(const Scope& scope, Gate gate) {
  const bool emulated = workbench_.device().emulated;
  std::vector<Case> cases;
  if (scope.shape && !scope.spread) {
    cases = workbench_.accepted(entrant_, problem_.every_family(*scope.shape));
    if (cases.empty()) throw Fault(Outcome::bad_plan, "the plan declines " + to_string(*scope.shape));
    if (gate != Gate::full) cases.resize(1);
  } else if (emulated) {
    cases = workbench_.accepted(entrant_, suite_.single_matrices());
    if (!cases.empty()) cases = repeated({cases.front()});
  }
  if (cases.empty()) throw Fault(Outcome::bad_plan, "the plan declines every benchmark shape");

  try {
    check_all(cases);
  } catch (const Fault& fault) {
    if (!emulated || !contains(fault.what(), "limits.run_seconds")) throw;
    throw Fault(Outcome::inconclusive, std::string("too large to emulate: ") + fault.what());
  }
  verdict_.outcome = Outcome::not_faster;
  verdict_.detail = fmt::format("correct at {}, which is not timed on the {}", to_string(cases.front().shape),
                                emulated ? "emulator" : "GPU");
}

std::vector<Shape> Hearing::served_shapes() { return shapes_of(workbench_.accepted(entrant_, suite_.benchmarks())); }

std::vector<Shape> Hearing::screen(const std::vector<Shape>& shapes) {
  std::vector<Shape> hopeful;
  std::ranges::copy_if(shapes, std::back_inserter(hopeful),
                       [&](const Shape& shape) { return race(shape, Stage::screen); });
  return hopeful;
}

void Hearing::check(const std::vector<Case>& cases) {
  const Reply reply = workbench_.worker().ask(workbench_.request(Verb::check, entrant_, cases));
  for (const CaseResult& result : reply.cases) verdict_.add(result);
  require_success(reply);
}

// Goes on after a wrong answer, so that the verdict shows every family that fails.
void Hearing::check_all(std::vector<Case> cases) {
  std::vector<Failure> failures;
  for (cases = workbench_.accepted(entrant_, cases); !cases.empty();) {
    Reply reply = workbench_.worker().ask(workbench_.request(Verb::check, entrant_, cases));
    const bool wrong = reply.failure && reply.failure->outcome == Outcome::wrong;
    if (wrong && (reply.cases.empty() || reply.cases.back().gate_use() <= 1)) {
      reply.cases.push_back(unmeasured(cases.at(reply.cases.size()), problem_.contract));
    }
    for (const CaseResult& result : reply.cases) verdict_.add(result);
    if (!wrong) require_success(reply);
    if (wrong) failures.push_back(*reply.failure);
    cases.erase(cases.begin(), cases.begin() + std::ssize(reply.cases));
  }
  if (failures.empty()) return;
  const std::string count = failures.size() > 1 ? fmt::format("; {} cases fail", failures.size()) : "";
  throw Fault(Outcome::wrong, failures.front().detail + count, failures.front().log);
}

// The tool slows kernels a hundredfold, so it sees the two smallest shapes that fill several warps.
void Hearing::sanitize(const std::vector<Case>& cases) {
  if (sanitizer_ == nullptr) return;
  const auto bytes = [&](const Shape& shape) { return problem_.contract.bytes(problem_.contract.inputs, shape); };
  std::vector<Shape> shapes = shapes_of(workbench_.accepted(entrant_, cases));
  std::ranges::sort(shapes, {}, bytes);
  while (shapes.size() > 2 && bytes(shapes.front()) < 16 << 10) shapes.erase(shapes.begin());
  std::vector<Case> chosen;
  for (size_t i = 0; i < std::min<size_t>(2, shapes.size()); ++i) chosen.push_back(cases_at(cases, shapes[i]).front());

  const std::optional<Failure> failure = sanitizer_->ask(workbench_.request(Verb::exercise, entrant_, chosen)).failure;
  if (failure && failure->outcome == Outcome::crashed) {
    throw Fault(Outcome::crashed, "compute-sanitizer stopped it on " + failure->detail, failure->log);
  }
  if (failure) spdlog::warn("compute-sanitizer gave no verdict ({}); `sanitize: false` skips it", failure->detail);
}

Program Hearing::champion_program(const Champion& champion, const std::vector<Case>& cases) {
  try {
    return workbench_.champion_program(champion.candidate, cases);
  } catch (const Fault& fault) {
    throw Fault(Outcome::inconclusive,
                fmt::format("the champion #{} failed: {}", number(champion.attempt), fault.what()));
  }
}

bool Hearing::race(const Shape& shape, Stage stage) {
  std::vector<Case> cases = cases_at(suite_.benchmarks(), shape);
  if (cases.empty()) cases = {problem_.every_family(shape).front()};  // a shape that does not score
  Request request = workbench_.request(Verb::race, entrant_, cases);
  request.stage = stage;
  const Champion* champion = champion_of(champions_, shape);
  if (champion != nullptr) request.champion = champion_program(*champion, request.cases);
  const RaceResult outcome = require_success(workbench_.worker().ask(request)).race;

  ShapeResult result = outcome.shape;
  require_credible(result, request.program.hash(), workbench_.device().floor(problem_.contract, shape));
  if (champion != nullptr) result.rival = champion->attempt;
  if (!outcome.forfeit.empty()) forfeit_ = "; the champion was wrong on " + outcome.forfeit;
  disturbed_ = disturbed_ || outcome.disturbed;
  result.promoted = stage == Stage::final && outcome.won;
  for (const CaseResult& timed : outcome.cases) verdict_.add(timed);

  const auto screened = std::ranges::find(verdict_.shapes, shape, &ShapeResult::shape);
  if (screened == verdict_.shapes.end()) {
    verdict_.shapes.push_back(result);
  } else {
    result.steps = screened->steps;
    *screened = result;
  }
  return outcome.won;
}

// The detail tells of the best shape, and counts the other wins.
void Hearing::conclude() {
  const auto merit = [](const ShapeResult& result) {
    return std::pair(result.promoted, result.speedup ? result.speedup->estimate : 0);
  };
  const auto wins = std::ranges::count_if(verdict_.shapes, &ShapeResult::promoted);
  verdict_.outcome = wins > 0 ? Outcome::promoted : Outcome::not_faster;
  verdict_.detail = describe(std::ranges::max(verdict_.shapes, {}, merit), workbench_.device().emulated);
  if (wins > 1) verdict_.detail += fmt::format("; wins {} shapes", wins);
  verdict_.detail += forfeit_;
  if (disturbed_) verdict_.detail += "; another process was using the GPU";
}

void require_credible(const ShapeResult& result, const std::string& binary, Micros floor) {
  if (result.binary != binary)
    throw Fault(Outcome::inconclusive, "the worker timed another binary than the one it was sent");
  if (result.time < floor / 2) {
    throw Fault(Outcome::inconclusive,
                fmt::format("{}: {} is under half the floor of {}, so the timer or the problem's flops are wrong",
                            to_string(result.shape), format_time(result.time, false), format_time(floor, false)));
  }
}

}  // namespace hone
