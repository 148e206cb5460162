#include "cli/shipment.h"

#include "cli/terminal.h"
#include "support/error.h"

namespace hone::cli {

Shipment gather_champions(Context& context, const Ledger& ledger) {
  const std::optional<Bench> bench = context.latest_bench(ledger, false);
  if (!bench && context.problem().blank) {
    throw UsageError(
        "{} has no kernel that has passed on a GPU; run it there, or name one as `start` in its problem.yaml",
        context.problem().name);
  }
  if (!bench) say("The ledger has no champion from a GPU, so these are the kernels that come with the problem.");
  if (bench && bench->version != context.problem().version) {
    say("warning: the problem or its headers have changed since these champions were judged; `" +
        context.command_line("run --attempts 0") + "` judges them again");
  }
  const std::vector<Champion> champions = bench ? ledger.champions(*bench) : std::vector<Champion>();
  return {bench, make_routes(context.problem(), context.accuracy(), champions)};
}

std::vector<Routing> compile_for_card(Context& context, const std::vector<Route>& routes, const std::string& card) {
  say("Compiling for the " + card);
  CardCheck check(context.problem(), card, context.runs() / "cache", context.settings().limits);
  std::vector<Routing> routings = check.route(routes, shapes_of(context.problem().benchmarks));
  for (const Routing& routing : routings) {
    for (const std::string& reason : routing.passed_over) {
      say(fmt::format("warning: at {} the {} passes over {}", to_string(routing.shape), card, reason));
    }
    if (routing.route) continue;
    throw Error("no kernel serves {} on the {}; mend {}, which is meant for every shape and card",
                to_string(routing.shape), card, context.problem().general.file);
  }
  return routings;
}

}  // namespace hone::cli
