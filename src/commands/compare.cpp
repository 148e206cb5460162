#include "commands/compare.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "support/error.h"

namespace hone {
namespace {

bool ran(const ImplementationTimings& timings) {
  return std::ranges::any_of(timings.cases, [](const CaseTiming& timed) { return timed.time.has_value(); });
}

}  // namespace

bool CompareResult::passed() const {
  return std::ranges::all_of(timings.front().cases, &CaseTiming::right) && std::ranges::all_of(timings, ran);
}

CompareResult compare(Project& project, const CompareRequest& request) {
  std::ranges::for_each(request.rivals, check_implementation_name);
  CompareResult result{select_kernels(project, *project.open_ledger(Ledger::Access::read), {})};
  Comparison comparison(project.problem(), project.accuracy(), result.selection.routes);
  spdlog::info("Timing hone's export");
  const ImplementationTimings& own = result.timings.emplace_back(comparison.run_export());
  if (!ran(own)) {
    throw Error("the export did not run ({}); --against needs a GPU and a Python with PyTorch, which HONE_PYTHON names",
                own.cases.front().error);
  }
  for (const std::string& rival : request.rivals) {
    spdlog::info("Timing {}", rival);
    result.timings.push_back(comparison.run(rival));
  }
  return result;
}

}  // namespace hone
