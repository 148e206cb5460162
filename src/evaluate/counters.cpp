#include "evaluate/counters.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>

#include "compile/toolkit.h"
#include "evaluate/worker.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr Seconds kPatience{60};  // the tool replays a kernel several times

struct Metric {
  std::string_view name, meaning;
};

constexpr std::array<Metric, 13> kMetrics{{
    {"launch__waves_per_multiprocessor", "waves of blocks"},
    {"sm__warps_active.avg.pct_of_peak_sustained_active", "occupancy, %"},
    {"smsp__issue_active.avg.pct_of_peak_sustained_elapsed", "issue slots used, %"},
    {"sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed", "tensor cores busy, %"},
    {"dram__throughput.avg.pct_of_peak_sustained_elapsed", "DRAM throughput, % of peak"},
    {"lts__t_sector_hit_rate.pct", "L2 hit rate, %"},
    {"l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", "shared-memory wavefronts"},
    {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", "of which from bank conflicts"},
    {"smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio",
     "warps waiting for global memory, per issue"},
    {"smsp__average_warps_issue_stalled_short_scoreboard_per_issue_active.ratio",
     "for shared memory or special functions"},
    {"smsp__average_warps_issue_stalled_barrier_per_issue_active.ratio", "at a barrier"},
    {"smsp__average_warps_issue_stalled_math_pipe_throttle_per_issue_active.ratio", "for a busy math pipe"},
    {"smsp__average_warps_issue_stalled_wait_per_issue_active.ratio", "for the previous instruction's result"},
}};

}  // namespace

std::optional<fs::path> find_ncu() {
  const fs::path in_toolkit = cuda_root() / "bin/ncu";
  const std::optional<fs::path> on_path = find_program("ncu");
  return !on_path && fs::exists(in_toolkit) ? in_toolkit : on_path;
}

std::string describe_counters(std::string_view csv) {
  const std::vector<std::string> rows = split_lines(csv);
  std::string text;
  for (const Metric& metric : kMetrics) {
    const std::string cell = fmt::format("\"{}\"", metric.name);
    const auto row = std::ranges::find_if(rows, [&](const std::string& line) { return contains(line, cell); });
    if (row == rows.end()) continue;
    const std::vector<std::string> cells = split(*row, '"');  // the value is the last, and may hold commas
    text += fmt::format("- {}: {}\n", metric.meaning, cells[cells.size() - 2]);
  }
  return text;
}

Reply read_counters(Setup setup, const std::string& card, Request request) {
  const std::optional<fs::path> tool = find_ncu();
  if (!tool || setup.emulated) return {};
  const TempDir folder;
  const fs::path log = folder.path() / "counters.csv";
  std::vector<std::string> names;
  for (const Metric& metric : kMetrics) names.emplace_back(metric.name);
  const std::string& kernel = request.tensors.at(0);
  const std::vector<std::string> wrapper{*tool,
                                         "--clock-control=none",
                                         "--launch-count=1",
                                         "--kill=yes",
                                         "--csv",
                                         "--kernel-name=" + kernel.substr(0, kernel.find('<')),
                                         "--metrics=" + join(names, ","),
                                         "--log-file=" + log.string()};
  setup.measure_ceilings = false;
  setup.limits.run = kPatience;
  request.verb = Verb::exercise;
  try {
    Worker(setup, wrapper, card).ask(request);  // the tool ends it after one launch, and only then writes
    const std::string csv = read_text(log);
    const std::string text = describe_counters(csv);
    if (!text.empty()) return {.tensors = {text}};
    spdlog::debug("ncu read no counters: {}", clip(csv, 500));
  } catch (const Error& error) {
    spdlog::debug("ncu read no counters: {}", error.what());
  }
  return {};
}

}  // namespace hone
