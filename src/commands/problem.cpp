#include "commands/problem.h"

#include <algorithm>

#include "problem/folder.h"
#include "problem/import.h"
#include "support/python.h"

namespace hone {
namespace {

// Empty if Python has it.
std::string why_no_torch() {
  try {
    const Python python(find_python(), {}, false);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

CreatedProblem create(const Draft& draft) {
  const fs::path folder = write_problem(draft);
  const Problem problem = load_problem(folder);
  CreatedProblem created{problem.name, draft.name, folder, {}, problem.blank, draft.choices};
  for (const auto& [name, content] : draft.files) created.files.push_back(name);
  return created;
}

std::vector<std::string> loosely_bound_outputs(const Problem& problem) {
  std::vector<std::string> names;
  if (!problem.torch || problem.torch->has_check()) return names;
  std::vector<Tensor> sharing = problem.contract.outputs;
  std::erase_if(sharing, [&](const Tensor& output) { return problem.torch->tolerances.contains(output.name); });
  for (const Tensor& output : sharing) {
    const auto is_coarser = [&](const Tensor& other) {
      return is_real(other.element) &&
             (!is_real(output.element) || traits(other.element).bytes < traits(output.element).bytes);
    };
    if (std::ranges::any_of(sharing, is_coarser)) names.push_back(output.name);
  }
  return names;
}

}  // namespace

std::vector<ListedProblem> list_problems() {
  std::vector<ListedProblem> problems;
  for (const std::string& name : problem_names()) {
    ListedProblem& listed = problems.emplace_back(ListedProblem{.name = name, .folder = find_problem(name)});
    try {
      const Problem problem = load_problem(listed.folder);
      listed.title = problem.title;
      if (problem.board) listed.board = problem.board->name;
    } catch (const std::runtime_error& error) {
      listed.title = error.what();  // one broken folder hides no other
    }
  }
  return problems;
}

CreatedProblem new_problem(const NewProblemRequest& request) {
  const std::string missing_torch = request.reference ? "" : why_no_torch();
  CreatedProblem created =
      create(draft_example(request.name, missing_torch.empty() && request.reference != ReferenceKind::cuda));
  created.missing_torch = missing_torch;
  return created;
}

CreatedProblem import_problem(const ImportProblemRequest& request) {
  return create(draft_from(request.source, request.name));
}

bool ProblemCheck::ok() const { return std::ranges::all_of(test.trials, &Trial::ok); }

ProblemCheck check_problem(Project& project, const CheckProblemRequest& request) {
  if (request.problem) project.select(*request.problem);
  const Problem& problem = project.problem();
  ProblemCheck check{.test = self_test(problem, *project.open_evaluator()),
                     .scored_on_gpu = problem.benchmarks,
                     .scored_on_emulator = problem.emulated,
                     .tolerance = describe_tolerance(problem),
                     .loosely_bound = loosely_bound_outputs(problem)};
  std::ranges::set_difference(problem.stresses, check.test.stresses, std::back_inserter(check.idle_stresses));
  return check;
}

}  // namespace hone
