#include "pool/counters.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <functional>

#include "compile/toolkit.h"
#include "pool/source_page.h"
#include "pool/worker_client.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/subprocess.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr Seconds kPatience{60};  // the tool replays a kernel several times

constexpr size_t kValuePart = 5;  // of `"name","unit","value"`, split at the quotes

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

// One page of a report, as CSV. Empty if the tool cannot make it.
std::string report_page(const fs::path& report, std::vector<std::string> options) {
  const fs::path page = report.parent_path() / "page.csv";
  options.insert(options.begin(), {*find_ncu(), "--import=" + report.string(), "--csv", "--log-file=" + page.string()});
  fs::remove(page);
  const bool has_ended = Subprocess(options, "", scrubbed_environment()).wait(kPatience).has_value();
  return has_ended && fs::exists(page) ? read_bytes(page, 256 * kMiB) : "";
}

// `start_worker` is given the command to run a worker under. The tool ends that after one launch, and only then writes.
Counters profile_one_launch(const std::function<void(std::vector<std::string>)>& start_worker) {
  const std::optional<fs::path> tool = find_ncu();
  if (!tool) return {.access = CounterAccess::no_tool};
  const TempDir folder;
  const fs::path log = folder.path() / "counters.csv";
  std::vector<std::string> names;
  for (const Metric& metric : kMetrics) names.emplace_back(metric.name);
  try {
    start_worker({*tool, "--clock-control=none", "--launch-count=1", "--kill=yes", "--csv",
                  "--metrics=" + join(names, ","), "--log-file=" + log.string()});
  } catch (const Error& error) {
    spdlog::debug("the worker under ncu ended: {}", error.what());
  }
  const std::string csv = fs::exists(log) ? read_text(log) : "";
  if (std::string text = describe_counters(csv); !text.empty()) return {std::move(text)};
  spdlog::debug("ncu read no counters: {}", clip(csv, 500));
  return {.access = contains(csv, "ERR_NVGPUCTRPERM") ? CounterAccess::no_permission : CounterAccess::failed};
}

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
    const std::vector<std::string> parts = split(row->substr(row->find(cell)), '"');  // the value may hold commas
    if (parts.size() > kValuePart) text += fmt::format("- {}: {}\n", metric.meaning, parts[kValuePart]);
  }
  return text;
}

Counters read_counters(Setup setup, const std::string& card, const CountersRequest& request) {
  if (setup.emulated) return {.access = CounterAccess::no_tool};
  setup.measure_ceilings = false;
  setup.limits.run = kPatience;
  const std::string name = request.kernel.substr(0, request.kernel.find('<'));
  return profile_one_launch([&](std::vector<std::string> tool) {
    tool.push_back("--kernel-name=" + name);
    WorkerClient(setup, std::move(tool), card).ask(request);
  });
}

Samples read_samples(Setup setup, const std::string& card, const SamplesRequest& request) {
  if (setup.emulated) return {.counters = {.access = CounterAccess::no_tool}};
  setup.measure_ceilings = false;
  setup.limits.run = kPatience;
  const TempDir folder;
  const fs::path report = folder.path() / "launch.ncu-rep";
  const Counters logged = profile_one_launch([&](std::vector<std::string> tool) {
    tool.insert(tool.end(), {"--section=SourceCounters", "--export=" + report.string(), "--kernel-name-base=mangled",
                             "--kernel-name=" + request.symbol, fmt::format("--launch-skip={}", request.launch)});
    WorkerClient(setup, std::move(tool), card).ask(request);
  });
  if (!fs::exists(report)) return {.counters = logged};  // which says why
  return {read_source_page(report_page(report, {"--page=source", "--print-source=sass"})),
          {describe_counters(report_page(report, {"--page=details"}))}};
}

CounterAccess probe_counters() {
  const auto measure_ceilings = [](std::vector<std::string> tool) {
    WorkerClient({.measure_ceilings = true}, std::move(tool)).device();
  };
  return profile_one_launch(measure_ceilings).access;
}

}  // namespace hone
