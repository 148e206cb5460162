#include "judge/candidate_builder.h"

#include "core/banned_word.h"
#include "measure/requests.h"
#include "support/error.h"

namespace hone {

void require_fit_for_board(const Problem& problem, const Candidate& candidate) {
  if (!problem.board) return;
  for (const auto& [name, text] : files_of(candidate)) refuse_banned_word(text, std::string(name));
}

CandidateBuilder::CandidateBuilder(const Problem& problem, const Setup& setup, const fs::path& cache_folder,
                                   std::unique_ptr<WorkerSource> source)
    : problem_(problem),
      accuracy_(setup.rules.accuracy),
      worker_(setup, std::move(source)),
      device_(worker_.device()),
      compiler_(problem.headers, {device_.architecture(), device_.emulated}, cache_folder, setup.limits) {}

BuiltCandidate CandidateBuilder::enter(const Candidate& candidate, Party party) const {
  require_fit_for_board(problem_, candidate);
  return {compiler_.compile_plan(candidate), party};
}

std::vector<Survey> CandidateBuilder::survey(BuiltCandidate& built, std::vector<PlanRequest> plans) {
  if (plans.empty()) return {};
  Reply reply = worker_.ask(SurveyRequest{built.party, {{built.build.program.images.front()}}, std::move(plans)});
  built.device_time += reply.device_time;
  return result_of<SurveyRequest>(std::move(reply));
}

std::vector<Case> CandidateBuilder::accepted(BuiltCandidate& built, std::vector<Case> cases) {
  std::vector<PlanRequest> unknown;
  for (const Shape& shape : shapes_of(cases)) {
    if (!built.plans.contains(shape)) unknown.push_back(solve_request(shape));
  }
  const std::vector<Survey> surveys = survey(built, unknown);
  for (size_t i = 0; i < unknown.size(); ++i) built.plans[Shape{unknown[i].values}] = surveys.at(i);
  std::erase_if(cases, [&](const Case& input) { return !built.plans.at(input.shape); });
  return cases;
}

Workload CandidateBuilder::workload(BuiltCandidate& built, const std::vector<Case>& cases) {
  const std::vector<Case> served = accepted(built, cases);
  std::vector<std::string> kernels;
  for (const Shape& shape : shapes_of(served)) std::ranges::copy(*built.plans.at(shape), std::back_inserter(kernels));
  compiler_.compile_kernels(built.build, kernels);
  return {built.party, built.build.program, problem_program(served), served};
}

Program CandidateBuilder::champion_program(const Candidate& candidate, const std::vector<Case>& cases) {
  const Shape& shape = cases.front().shape;
  {
    const std::lock_guard lock(champion_mutex_);
    if (const Build& known = champions_[shape]; known.candidate == candidate) return known.program;
  }
  BuiltCandidate built = enter(candidate, Party::champion);
  workload(built, cases);
  built.build.candidate = candidate;
  const std::lock_guard lock(champion_mutex_);
  return (champions_[shape] = built.build).program;
}

std::optional<Program> CandidateBuilder::general_program(const std::vector<Case>& cases) {
  if (problem_.torch || problem_.blank || cases.empty()) return std::nullopt;
  const std::lock_guard lock(general_mutex_);
  try {
    if (!general_) general_ = enter(problem_.general.candidate, Party::hone);
    Workload work = workload(*general_, cases);
    return work.cases == cases ? std::optional(std::move(work.program)) : std::nullopt;
  } catch (const Fault&) {
    return std::nullopt;  // its own verdict tells of that
  }
}

Program CandidateBuilder::problem_program(const std::vector<Case>& cases) {
  const std::lock_guard lock(problem_mutex_);
  std::vector<PlanRequest> plans = problem_requests(problem_.contract, cases, accuracy_);
  std::erase_if(plans, [&](const PlanRequest& plan) { return problem_plans_.contains(plan); });
  try {
    if (!problem_build_) problem_build_ = {compiler_.compile_plan(problem_.checker, true), Party::hone};
    std::vector<std::string> kernels;
    for (const Survey& named : survey(*problem_build_, plans)) {
      if (named) std::ranges::copy(*named, std::back_inserter(kernels));
    }
    compiler_.compile_kernels(problem_build_->build, kernels);
  } catch (const Fault& fault) {
    throw Error("the generator and checker of {} (problem.cu) do not work: {}\n{}", problem_.name, fault.what(),
                fault.log);
  }
  problem_plans_.insert(plans.begin(), plans.end());
  return problem_build_->build.program;
}

}  // namespace hone
