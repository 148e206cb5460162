#include "judge/timing.h"

#include <fmt/core.h>

#include <algorithm>

#include "judge/champion_fault.h"

namespace hone {
namespace {

constexpr const char* kDisturbed = "another process was using the GPU";

Program compile_champion(CandidateBuilder& builder, const Champion& champion, const std::vector<Case>& cases) {
  try {
    return builder.champion_program(champion.candidate, cases);
  } catch (const Fault& fault) {
    throw ChampionFault(champion, fault);
  }
}

RaceResult ask_for_race(Examination& exam, const RaceRequest& request, const Champion* champion) {
  Reply reply = exam.ask(request);
  if (const std::optional<Failure>& failure = reply.failure; failure && failure->party == Party::champion) {
    throw ChampionFault(*champion, Fault(failure->outcome, failure->detail, failure->log, failure->cause));
  }
  return result_of<RaceRequest>(std::move(reply));
}

// A final takes the place of its screen, but only the screen times the steps.
void record(Verdict& verdict, ShapeResult result) {
  const auto screened = std::ranges::find(verdict.shapes, result.shape, &ShapeResult::shape);
  if (screened == verdict.shapes.end()) return verdict.shapes.push_back(std::move(result));
  result.steps = std::move(screened->steps);
  *screened = std::move(result);
}

std::string describe(const ShapeResult& result, bool emulated) {
  std::string text = fmt::format("{}: {}", to_string(result.shape), format_time(result.time, emulated, result.error));
  if (!result.speedup || !result.rival) return text;
  return text + fmt::format(", {:.3f}x the speed of #{}", result.speedup->estimate, number(*result.rival));
}

}  // namespace

bool race_at(Examination& exam, const Shape& shape, Stage stage, const Champion* champion) {
  return race_on(exam, exam.suite.timed_at(shape), stage, champion);
}

bool race_on(Examination& exam, const std::vector<Case>& cases, Stage stage, const Champion* champion) {
  const Shape& shape = cases.front().shape;
  RaceRequest request{.work = exam.workload(cases), .stage = stage};
  if (champion != nullptr) request.champion = compile_champion(exam.builder, *champion, request.work.cases);

  RaceResult raced = ask_for_race(exam, request, champion);
  require_credible(raced, stage, request.work.program.hash(),
                   least_possible_time(exam.problem, exam.builder.device(), shape));
  if (raced.disturbed && std::ranges::count(exam.remarks, kDisturbed) == 0) exam.remarks.emplace_back(kDisturbed);

  if (champion != nullptr) raced.shape.rival = champion->attempt;
  raced.shape.promoted = stage == Stage::final && raced.won;
  for (const CaseResult& timed : raced.cases) exam.verdict.add(timed);
  exam.champion_cases = raced.champion_cases;
  record(exam.verdict, raced.shape);
  return raced.won;
}

Micros least_possible_time(const Problem& problem, const DeviceInfo& device, const Shape& shape) {
  if (!problem.torch) return device.floor(problem.contract, shape);
  Contract written{.dims = problem.contract.dims, .outputs = problem.contract.outputs, .flops = "0"};
  std::erase_if(written.outputs, [](const Tensor& output) { return output.is_inout(); });
  return device.floor(written, shape);
}

void require_credible(const RaceResult& result, Stage stage, const std::string& binary, Micros floor) {
  const ShapeResult& timed = result.shape;
  if (timed.binary != binary) {
    throw Fault(Outcome::inconclusive, "the worker timed another binary than the one it was sent");
  }
  if (result.disturbed && (stage == Stage::screen || stage == Stage::final)) {
    throw Fault(
        Outcome::inconclusive,
        fmt::format("{}: {} in both tries of the race; stop it, or choose a free card with CUDA_VISIBLE_DEVICES",
                    to_string(timed.shape), kDisturbed));
  }
  if (timed.time < floor / 2) {
    throw Fault(Outcome::inconclusive,
                fmt::format("{}: {} is under half the floor of {}, so the timer or the problem's flops are wrong",
                            to_string(timed.shape), format_time(timed.time, false), format_time(floor, false)));
  }
}

void conclude(Verdict& verdict, bool emulated) {
  const auto merit = [](const ShapeResult& result) {
    return std::pair(result.promoted, result.speedup ? result.speedup->estimate : 0);
  };
  const auto wins = std::ranges::count_if(verdict.shapes, &ShapeResult::promoted);
  verdict.outcome = wins > 0 ? Outcome::promoted : Outcome::not_faster;
  verdict.detail = describe(std::ranges::max(verdict.shapes, {}, merit), emulated);
  if (wins > 1) verdict.detail += fmt::format("; wins {} shapes", wins);
}

}  // namespace hone
