#include "commands/session.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <random>

#include "board/board_evaluator.h"
#include "settings/stored_overrides.h"
#include "support/error.h"
#include "support/sandbox.h"

namespace hone {
namespace {

// `known` are the problem's benches, the most recently used first.
void announce_if_new(const Bench& bench, std::vector<Bench> known) {
  if (std::ranges::count(known, bench.id, &Bench::id) > 0) return;
  std::erase_if(
      known, [&](const Bench& other) { return other.emulated != bench.emulated || other.accuracy != bench.accuracy; });
  if (known.empty()) return;
  const auto same_device = std::ranges::find(known, bench.device, &Bench::device);
  spdlog::info("This starts a new bench, since {}. Earlier times do not compare, so earlier champions are judged anew.",
               describe_change(same_device == known.end() ? known.front() : *same_device, bench));
}

}  // namespace

Session::Session(Project& project)
    : project_(project),
      kernels_(project.starting_kernels()),
      ledger_(project.open_ledger(Ledger::Access::write)),
      on_board_(project.settings().evaluator == "popcorn") {
  std::unique_ptr<WorkerEvaluator> local = project.open_evaluator();
  missing_gpu_ = local->missing_gpu();
  if (on_board_) {
    evaluator_ =
        open_board_evaluator(std::move(local), *ledger_, project.problem(), project.settings(), project.runs());
    // The board's calls are too few to spend on kernels that the shipped champions have beaten.
    const auto is_general = [](const ShippedKernel& kernel) { return kernel.shape.dims.empty(); };
    if (!std::ranges::all_of(kernels_, is_general)) std::erase_if(kernels_, is_general);
  } else {
    tester_ = &local->tester();
    evaluator_ = std::move(local);
  }
  std::vector<Bench> known = ledger_->benches(project.problem().name);
  bench_ = ledger_->add_bench(evaluator_->bench());
  if (!on_board_) ledger_->set_device(bench_.id, evaluator_->device());
  compiler_.emplace(project, evaluator_->device());
  announce_if_new(bench_, std::move(known));
}

void Session::require_sandbox() const {
  const bool emulates = bench_.emulated || on_board_;
  if (!emulates || sandbox_available() || project_.settings().allow_unsandboxed) return;
  throw UsageError(
      "this kernel has no Landlock or no seccomp, so the emulator would run a model's code with your rights; "
      "set `allow_unsandboxed: true` to accept that");
}

std::unique_ptr<AutoSubmitter> Session::auto_submitter() const {
  const LeaderboardSettings& settings = project_.settings().leaderboard;
  if (settings.submit == "off") return nullptr;
  auto submitter = std::make_unique<AutoSubmitter>(*ledger_, project_.problem(), bench_, settings, project_.runs());
  if (bench_.emulated) spdlog::warn("emulated champions are never submitted");
  return submitter;
}

void Session::time_baselines() {
  for (BenchShape& entry : bench_.shapes) {
    if (!entry.baselines.empty()) continue;
    entry.baselines = evaluator_->time_baselines(entry.shape);
    for (const auto& [name, time] : entry.baselines) ledger_->set_baseline(bench_.id, entry.shape, name, time);
  }
}

RunContext Session::begin(const std::string& command, const std::vector<std::string>& overrides, const Budget& budget) {
  const Run run = ledger_->add_run({.bench = bench_.id,
                                    .command = command,
                                    .driver = evaluator_->device().driver,
                                    .seed = project_.settings().seed.value_or(std::random_device()()),
                                    .budget = budget,
                                    .overrides = overrides_to_store(overrides)});
  return join(run);
}

RunContext Session::join(const Run& run) {
  return {*ledger_,           *evaluator_, project_.problem(), bench_, run, {ledger_->spend(run.id).time},
          &compiler_.value(), tester_,     std::ref(emulator_)};
}

RunContext Session::resume(const Run& run) {
  if (run.bench != bench_.id) {
    throw UsageError("run {} cannot be resumed, since {}; a new run starts from its champions", number(run.id),
                     describe_change(ledger_->bench(run.bench), bench_));
  }
  Run stored = run;
  stored.overrides = overrides_to_store(run.overrides);
  ledger_->resume(stored);
  return join(stored);
}

SeedPlan Session::seed_plan(const std::optional<Shape>& only) const {
  // The user may have raised a limit since a kernel timed out.
  const std::vector<Champion> champions = ledger_->champions(bench_);
  const bool has_no_start = only ? champion_of(champions, *only) == nullptr : champions.empty();
  return {kernels_, project_.settings().jobs.value_or(evaluator_->lanes()), only, on_board_, has_no_start};
}

}  // namespace hone
