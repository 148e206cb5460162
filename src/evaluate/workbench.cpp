#include "evaluate/workbench.h"

#include "judge/requests.h"
#include "model/banned_word.h"
#include "support/error.h"

namespace hone {

Workbench::Workbench(const Problem& problem, const Setup& setup, const fs::path& cache_folder,
                     std::unique_ptr<Site> site)
    : problem_(problem),
      accuracy_(setup.rules.accuracy),
      worker_(setup, std::move(site)),
      device_(worker_.device()),
      compiler_(problem.headers, {device_.architecture(), device_.emulated}, cache_folder, setup.limits) {}

Entrant Workbench::enter(const Candidate& candidate, Party party) const {
  if (problem_.board) refuse_banned_word(candidate.source, "candidate.cu");
  return {compiler_.compile_plan(candidate), party};
}

std::vector<Survey> Workbench::survey(const Build& build, Party party, std::vector<PlanRequest> plans) {
  if (plans.empty()) return {};
  const Request request{
      .verb = Verb::survey, .party = party, .program = {{build.program.images.front()}}, .plans = std::move(plans)};
  return require_success(worker_.ask(request)).surveys;
}

std::vector<Case> Workbench::accepted(Entrant& entrant, std::vector<Case> cases) {
  std::vector<PlanRequest> unknown;
  for (const Shape& shape : shapes_of(cases)) {
    if (!entrant.plans.contains(shape)) unknown.push_back(solve_request(shape));
  }
  const std::vector<Survey> surveys = survey(entrant.build, entrant.party, unknown);
  for (size_t i = 0; i < unknown.size(); ++i) entrant.plans[Shape{unknown[i].values}] = surveys.at(i);
  std::erase_if(cases, [&](const Case& input) { return !entrant.plans.at(input.shape); });
  return cases;
}

Request Workbench::request(Verb verb, Entrant& entrant, const std::vector<Case>& cases) {
  const std::vector<Case> served = accepted(entrant, cases);
  std::vector<std::string> kernels;
  for (const Shape& shape : shapes_of(served)) std::ranges::copy(*entrant.plans.at(shape), std::back_inserter(kernels));
  compiler_.compile_kernels(entrant.build, kernels);
  return {.verb = verb,
          .party = entrant.party,
          .program = entrant.build.program,
          .problem = problem_program(served),
          .cases = served};
}

Program Workbench::champion_program(const Candidate& candidate, const std::vector<Case>& cases) {
  const Shape& shape = cases.front().shape;
  {
    const std::lock_guard lock(champion_mutex_);
    if (const Build& known = champions_[shape]; known.candidate == candidate) return known.program;
  }
  Entrant entrant = enter(candidate, Party::champion);
  request(Verb::race, entrant, cases);
  entrant.build.candidate = candidate;
  const std::lock_guard lock(champion_mutex_);
  return (champions_[shape] = entrant.build).program;
}

Program Workbench::problem_program(const std::vector<Case>& cases) {
  const std::lock_guard lock(problem_mutex_);
  std::vector<PlanRequest> plans = problem_requests(problem_.contract, cases, accuracy_);
  std::erase_if(plans, [&](const PlanRequest& plan) { return problem_plans_.contains(plan); });
  try {
    if (!problem_build_) problem_build_ = compiler_.compile_plan({problem_.source}, true);
    std::vector<std::string> kernels;
    for (const Survey& named : survey(*problem_build_, Party::hone, plans)) {
      if (named) std::ranges::copy(*named, std::back_inserter(kernels));
    }
    compiler_.compile_kernels(*problem_build_, kernels);
  } catch (const Fault& fault) {
    throw Error("the generator and checker of {} (problem.cu) do not work: {}\n{}", problem_.name, fault.what(),
                fault.log);
  }
  problem_plans_.insert(plans.begin(), plans.end());
  return problem_build_->program;
}

}  // namespace hone
