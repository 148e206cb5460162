#include "judge/examination.h"

namespace hone {

void Examination::run(const Candidate& candidate, const std::function<void()>& stages) {
  const auto start = Clock::now();
  try {
    built = builder.enter(candidate);
    stages();
  } catch (const Fault& fault) {
    verdict.outcome = fault.outcome;
    verdict.detail = fault.what();
    verdict.declined = fault.cause == Cause::declined;
    verdict.log = fault.log;
    for (ShapeResult& result : verdict.shapes) result.promoted = false;
  }
  const Build& build = built.build;
  for (const Slowdown& slowdown : build.slowdowns) remarks.push_back(to_string(slowdown));
  for (const std::string& remark : remarks) verdict.detail += "; " + remark;
  verdict.total_time = Clock::now() - start;
  verdict.compile_time = build.program.images.empty() ? verdict.total_time : build.time;
  verdict.log += build.log;
  for (const CompiledKernel& kernel : build.program.kernels) verdict.kernels.push_back(kernel.usage);
  device_time += built.device_time;
}

Workload Examination::workload(const std::vector<Case>& cases) {
  Workload work = builder.workload(built, cases);
  work.is_draft = is_draft;
  return work;
}

Reply Examination::ask(const Request& request) {
  Reply reply = builder.worker().ask(request);
  device_time += reply.device_time;
  printed.insert(printed.end(), reply.printed.begin(), reply.printed.end());
  return reply;
}

Fault declined(const std::string& what) {
  return {Outcome::bad_plan, "the plan declines " + what, "", Cause::declined};
}

std::vector<Case> repeated(const std::vector<Case>& cases) {
  std::vector<Case> result;
  for (const Case& input : cases) result.insert(result.end(), 2, input);
  return result;
}

}  // namespace hone
