#include "commands/run_profiled.h"

#include <spdlog/spdlog.h>

#include <cmath>

#include "commands/run_setup.h"
#include "support/error.h"

namespace hone {
namespace {

// Attempts round up, but leave one for each of the `later` problems.
Budget part_of(Budget left, double share, int64_t later) {
  const auto part = [&](int64_t whole) { return static_cast<int64_t>(std::ceil(share * static_cast<double>(whole))); };
  if (left.attempts)
    left.attempts =
        std::min(part(*left.attempts), std::max(*left.attempts - later, std::min<int64_t>(*left.attempts, 1)));
  if (left.time) *left.time *= share;
  if (left.usd) *left.usd *= share;
  if (left.tokens) left.tokens = part(*left.tokens);
  return left;
}

Budget without(Budget left, const Spend& spend) {
  if (left.attempts) left.attempts = std::max<int64_t>(*left.attempts - spend.attempts, 0);
  if (left.time) left.time = std::max(*left.time - spend.time, Seconds(0));
  if (left.usd) left.usd = std::max(*left.usd - spend.usage.usd, 0.0);
  if (left.tokens) left.tokens = std::max<int64_t>(*left.tokens - spend.usage.tokens(), 0);
  return left;
}

// On the geometric mean of the shapes that have both times.
bool beats_eager(const Bench& bench, const std::vector<Champion>& champions) {
  double logarithms = 0;
  for (const BenchShape& entry : bench.shapes) {
    const Champion* champion = champion_of(champions, entry.shape);
    if (champion != nullptr && entry.baselines.contains(kEagerBaseline))
      logarithms += std::log(entry.baselines.at(kEagerBaseline) / champion->time);
  }
  return logarithms >= 0;
}

}  // namespace

void climb_profiled(Project& project, const std::function<RunResult(const Budget&)>& climb) {
  const std::vector<ProfiledProblem> problems = profiled_problems(project);
  Budget left = budget_of(project.settings(), false);
  for (size_t i = 0; i < problems.size() && !stopped_by_signal(); ++i) {
    Micros open{};
    for (size_t j = i; j < problems.size(); ++j) open += problems[j].saving;
    project.select(problems[i].problem);
    const auto later = static_cast<int64_t>(problems.size() - i - 1);
    left = without(left, climb(part_of(left, problems[i].saving / open, later)).spend);
  }
}

std::vector<std::string> profiled_with_champions(const Project& project) {
  std::vector<std::string> names;
  for (const auto& [name, saving] : profiled_problems(project)) {
    Project own = project;
    own.select(name);
    const std::unique_ptr<Ledger> ledger = own.open_ledger(Ledger::Access::read);
    const std::optional<Bench> bench = own.latest_bench(*ledger, false);
    if (!bench && own.problem().blank) {
      spdlog::warn("{} is left out, since no kernel has passed on a GPU", name);
    } else if (bench && !beats_eager(*bench, ledger->champions(*bench))) {
      spdlog::warn("{} is left out, since its kernels are slower than eager PyTorch", name);
    } else {
      names.push_back(name);
    }
  }
  if (names.empty())
    throw UsageError("no problem of the profile has a kernel to export; `{}` finds them",
                     project.command_line("run --profiled", false));
  return names;
}

}  // namespace hone
