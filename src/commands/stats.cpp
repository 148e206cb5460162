#include "commands/stats.h"

#include <algorithm>
#include <functional>

namespace hone {

StatsResult stats(Project& project, const StatsRequest& request) {
  const std::unique_ptr<Ledger> ledger =
      request.run ? project.read_ledger() : project.open_ledger(Ledger::Access::read);
  std::vector<Bench> benches = request.run ? std::vector{ledger->bench(ledger->run(*request.run).bench)}
                                           : ledger->benches(project.problem().name);
  // Emulated gains are never added to a GPU's.
  if (std::ranges::count(benches, false, &Bench::emulated) > 0) std::erase_if(benches, std::mem_fn(&Bench::emulated));
  return {!benches.empty() && benches.front().emulated, yields(*ledger, benches, {.by_model = true}, request.run),
          yields(*ledger, benches, {.by_model = true, .by_effort = true}, request.run),
          yields(*ledger, benches, {.by_move = true}, request.run),
          yields(*ledger, benches, {.by_model = true, .by_kind = true}, request.run)};
}

}  // namespace hone
