#include "commands/apply.h"

#include "commands/adopt_attempt.h"
#include "commands/tensor_files.h"
#include "support/error.h"

namespace hone {
namespace {

std::vector<fs::path> safe_outputs(Project& project, const ApplyFilesRequest& request, const TensorFiles& inputs) {
  if (!request.output) return {};
  if (fs::exists(*request.output) && !fs::is_directory(*request.output))
    throw UsageError("--output {} is a file; name a folder", request.output->string());
  std::vector<fs::path> paths = output_paths(project.problem(), inputs, *request.output);
  for (const fs::path& path : paths) {
    for (const std::string& input : request.inputs) {
      std::error_code absent;
      if (!fs::equivalent(path, input, absent)) continue;
      throw UsageError("the output {} would overwrite the input {}; choose another --output", path.stem().string(),
                       input);
    }
    project.require_replaceable(path, "a result", request.force, is_written_output);
  }
  return paths;
}

}  // namespace

ApplyFilesResult apply_to_files(Project& project, const ApplyFilesRequest& request) {
  const std::unique_ptr<Ledger> ledger = project.read_ledger();
  if (request.attempt) adopt_attempt(project, *ledger, *request.attempt, true);
  project.prefer_own_data_accuracy();
  const Problem& problem = project.problem();
  ledger->adopt_earlier_records(problem);
  const TensorFiles inputs = read_inputs(problem, request.inputs);
  const std::vector<fs::path> paths = safe_outputs(project, request, inputs);

  const std::unique_ptr<WorkerEvaluator> evaluator = project.open_evaluator();
  const DeviceInfo& device = evaluator->device();
  KernelSelection selection =
      select_kernels(project, *ledger, {device.name, device.emulated, request.attempt}, evaluator.get());
  if (request.attempt) selection.routes.resize(1);
  for (const Route& route : nearest_first(problem, selection.routes, inputs.shape)) {
    const std::optional<Applied> applied = evaluator->apply(route.candidate, inputs.shape, inputs.tensors);
    if (!applied) continue;
    if (request.output) write_outputs(problem, inputs, applied->outputs, paths);
    return {selection, route.origin, project.accuracy(), device, applied->check, {paths.begin(), paths.end()}};
  }
  throw UsageError("{} declines the shape {}{}", selection.routes.back().origin, to_string(inputs.shape),
                   request.attempt ? "; without an id, hone picks a kernel that accepts it" : "");
}

}  // namespace hone
