#include "judge/checks.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>
#include <ranges>

namespace hone {
namespace {

constexpr size_t kSanitizedShapes = 2;
constexpr size_t kLeastSanitizedBytes = 16 << 10;  // of inputs: enough to fill several warps
constexpr double kCloseShare = 0.7;
constexpr size_t kRedrawnCases = 3;
constexpr int kLeastDraws = 3, kMostDraws = 12;
constexpr double kSpreadsOfRoom = 4;
constexpr Seconds kMostRedrawTime{20};

// For a call that was wrong before the checker saw it, as one that leaves NaN is.
CaseResult unmeasured(const Case& input, const Contract& contract) {
  CaseResult result{input};
  for (const std::string& name : contract.residuals) {
    result.residuals.push_back({name, std::numeric_limits<double>::infinity()});
  }
  return result;
}

CheckRequest check_request(Examination& exam, const std::vector<Case>& cases) {
  CheckRequest request{exam.workload(cases)};
  request.general = exam.builder.general_program(request.work.cases);
  return request;
}

// Those that ran before a failure too.
std::vector<CaseResult> cases_of(const Reply& reply) {
  const auto* results = std::get_if<CheckRequest::Result>(&reply.result);
  return results != nullptr ? *results : std::vector<CaseResult>();
}

// Returns the gate use of that draw.
double check_draw(Examination& exam, const Case& input, int draw) {
  CheckRequest request = check_request(exam, {input});
  request.work.draw = draw;
  Reply reply = exam.ask(request);
  const std::vector<CaseResult> results = cases_of(reply);
  for (const CaseResult& result : results) exam.verdict.add(result);
  if (reply.failure) reply.failure->detail += fmt::format(" (in draw {} of that case)", draw + 1);
  require_success(reply);
  return results.at(0).gate_use();
}

// The tool slows kernels a hundredfold, so it sees one case at each of the smallest shapes that are not tiny.
std::vector<Case> cases_to_sanitize(const Contract& contract, const std::vector<Case>& cases) {
  const auto bytes = [&](const Shape& shape) { return contract.bytes(contract.inputs, shape); };
  std::vector<Shape> shapes = shapes_of(cases);
  std::ranges::sort(shapes, {}, bytes);
  while (shapes.size() > kSanitizedShapes && bytes(shapes.front()) < kLeastSanitizedBytes) shapes.erase(shapes.begin());
  std::vector<Case> chosen;
  for (size_t i = 0; i < std::min(kSanitizedShapes, shapes.size()); ++i)
    chosen.push_back(cases_at(cases, shapes[i]).front());
  return chosen;
}

}  // namespace

void check_until_failure(Examination& exam, const std::vector<Case>& cases) {
  const Reply reply = exam.ask(check_request(exam, cases));
  for (const CaseResult& result : cases_of(reply)) exam.verdict.add(result);
  require_success(reply);
}

void check_all(Examination& exam, const std::vector<Case>& cases) {
  std::vector<Failure> failures;
  for (std::vector<Case> left = exam.accepted(cases); !left.empty();) {
    const Reply reply = exam.ask(check_request(exam, left));
    std::vector<CaseResult> results = cases_of(reply);
    const bool wrong = reply.failure && reply.failure->outcome == Outcome::wrong;
    if (wrong && (results.empty() || results.back().gate_use() <= 1)) {
      results.push_back(unmeasured(left.at(results.size()), exam.problem.contract));
    }
    for (const CaseResult& result : results) exam.verdict.add(result);
    if (!wrong) require_success(reply);
    if (wrong) failures.push_back(*reply.failure);
    left.erase(left.begin(), left.begin() + std::ssize(results));
  }
  if (failures.empty()) return;
  const std::string count = failures.size() > 1 ? fmt::format("; {} cases fail", failures.size()) : "";
  throw Fault(Outcome::wrong, failures.front().detail + count, failures.front().log);
}

void check_further_draws(Examination& exam, const Case& input, int draws) {
  for (int draw = 1; draw <= draws; ++draw) check_draw(exam, input, draw);
}

void redraw_close_cases(Examination& exam) {
  std::vector<CaseResult> close = exam.verdict.cases;
  std::erase_if(close, [](const CaseResult& result) { return result.gate_use() < kCloseShare; });
  std::ranges::stable_sort(close, std::greater(), &CaseResult::gate_use);
  const Seconds deadline = exam.device_time + kMostRedrawTime;
  for (const CaseResult& first : close | std::views::take(kRedrawnCases)) {
    double least = first.gate_use(), most = least;
    for (int draw = 1; draw < kMostDraws && exam.device_time < deadline; ++draw) {
      if (draw >= kLeastDraws && most + kSpreadsOfRoom * (most - least) < 1) break;
      const double share = check_draw(exam, first.input, draw);
      least = std::min(least, share), most = std::max(most, share);
    }
  }
}

void sanitize(Examination& exam, const std::vector<Case>& cases) {
  const Workload work = exam.workload(cases_to_sanitize(exam.problem.contract, exam.accepted(cases)));
  const std::optional<Failure> failure = exam.ask(ExerciseRequest{work}).failure;
  if (failure && failure->outcome == Outcome::crashed) {
    throw Fault(Outcome::crashed, "compute-sanitizer stopped it on " + failure->detail, failure->log);
  }
  if (failure) spdlog::warn("compute-sanitizer gave no verdict ({}); `sanitize: false` skips it", failure->detail);
}

}  // namespace hone
