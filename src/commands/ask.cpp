#include "commands/ask.h"

#include "commands/outside_call.h"
#include "commands/session.h"

namespace hone {

AskResult ask(Project& project, const AskRequest& request) {
  Session session(project);
  if (request.shape) require_benchmark(session.bench(), *request.shape);
  session.time_baselines();
  const RunContext context = session.begin("ask", choice_of_problem(project.overrides()));
  AttemptRecorder recorder(context, request.on_seed);
  Seeder(context, recorder, session.seed_plan(request.shape)).seed();
  return {add_outside_call(context, project.settings().search, {request.shape, request.name})};
}

}  // namespace hone
