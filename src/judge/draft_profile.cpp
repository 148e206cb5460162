#include "judge/draft_profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "compile/phase_marks.h"
#include "pool/counters.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kMostRankedLines = 40, kMostNamedStalls = 2;
constexpr double kLeastNamedStall = 0.15;  // of a line's samples

using SourceLine = std::pair<std::string, int>;

// A compiler may put its own folder in front of a file's name.
std::optional<SourceLine> in_draft(const std::string& place, const Candidate& draft) {
  const size_t colon = place.rfind(':');
  const std::optional<int64_t> line = parse_integer(place.substr(colon + 1));
  if (colon == std::string::npos || line.value_or(0) < 1) return std::nullopt;
  for (std::string path = place.substr(0, colon);; path.erase(0, path.find('/') + 1)) {
    if (path == kMainFile || draft.headers.contains(path)) return SourceLine(path, *line);
    if (!contains(path, "/") || path.starts_with("hone/")) return std::nullopt;
  }
}

std::optional<SourceLine> line_to_blame(const Hotspot& hotspot, const Candidate& draft) {
  std::optional<SourceLine> outermost;
  for (const std::string& place : hotspot.places) {
    const std::optional<SourceLine> line = in_draft(place, draft);
    if (line && !line->first.starts_with("hone/")) return line;
    if (line) outermost = line;
  }
  return outermost;
}

std::string describe_stalls(const Hotspot& line) {
  std::vector<std::pair<uint64_t, std::string>> ranked;
  for (const auto& [stall, count] : line.stalls) ranked.emplace_back(count, stall);
  std::ranges::sort(ranked, std::greater());
  std::vector<std::string> parts;
  for (const auto& [count, stall] : ranked) {
    const double share = static_cast<double>(count) / static_cast<double>(line.cost);
    if (parts.empty() || (parts.size() < kMostNamedStalls && share >= kLeastNamedStall))
      parts.push_back(fmt::format("{} {:.0f}%", stall, 100 * share));
  }
  return join(parts, ", ");
}

// The marks slow a kernel down, so they only divide the time that each launch takes without them.
std::vector<PhaseTime> rank_phases(const std::vector<StepTime>& steps, std::span<const uint64_t> costs,
                                   const std::vector<std::string>& names) {
  std::vector<PhaseTime> phases;
  for (const StepTime& step : steps) {
    std::vector<Micros> times(names.size());
    for (const StepTime::Call& call : step.each) {
      const auto own = costs.subspan(static_cast<size_t>(call.index) * kMostPhases, names.size());
      const double total = std::max(1.0, std::accumulate(own.begin(), own.end(), 0.0));
      for (size_t i = 0; i < names.size(); ++i) times[i] += call.time * (static_cast<double>(own[i]) / total);
    }
    if (std::ranges::max(std::span(times).subspan(1)) == Micros(0)) continue;  // it has passed no mark
    for (size_t i = 0; i < names.size(); ++i) {
      if (times[i] > Micros(0)) phases.push_back({step.name, names[i], times[i] / step.total, times[i]});
    }
  }
  std::ranges::sort(phases, std::greater(), &PhaseTime::time);
  return phases;
}

class DraftProfiler {
 public:
  DraftProfiler(Examination& exam, const Case& input) : exam_(exam), work_(exam.workload({input})) {}

  DraftProfile run(const std::string& wanted) {
    profile_.steps = result_of<StepsRequest>(exam_.ask(StepsRequest{work_}));
    const StepTime* step = slowest_kernel(wanted);
    if (step != nullptr) profile_.kernel = step->name;

    const bool emulated = exam_.builder.device().emulated;
    if (emulated || has_marks(draft())) count_costs();
    if (step == nullptr) {
      profile_.why_no_lines = wanted.empty()
                                  ? "the plan launches no kernel"
                                  : "the plan launches no kernel whose name starts with " + clip(wanted, 100);
    } else if (!emulated) {
      sample(*step);
    }
    return profile_;
  }

 private:
  [[nodiscard]] const Candidate& draft() const { return exam_.built.build.candidate; }

  [[nodiscard]] const StepTime* slowest_kernel(const std::string& wanted) const {
    const StepTime* slowest = nullptr;
    for (const StepTime& step : profile_.steps) {
      const auto is_its_kernel = [&](const CompiledKernel& kernel) { return kernel.usage.name == step.name; };
      if (!step.name.starts_with(wanted) || std::ranges::none_of(work_.program.kernels, is_its_kernel)) continue;
      if (slowest == nullptr || step.total > slowest->total) slowest = &step;
    }
    return slowest;
  }

  // The marks take registers, so a launch that only just fits may fail with them.
  void count_costs() {
    try {
      const Instrumented instrumented = exam_.builder.compiler().instrument(exam_.built.build);
      CostsRequest request{work_, profile_.kernel};
      request.work.program = instrumented.program;
      const Costs costs = result_of<CostsRequest>(exam_.ask(std::move(request)));
      if (instrumented.phases.size() > 1)
        profile_.phases = rank_phases(profile_.steps, costs.phases, instrumented.phases);
      profile_.lines = rank_lines(costs.hotspots, draft());
    } catch (const Fault& fault) {
      const std::string why = std::string("it fails when it is built to measure itself: ") + fault.what();
      if (has_marks(draft())) exam_.remarks.push_back("no phases, since " + why);
      if (exam_.builder.device().emulated) profile_.why_no_lines = why;
    }
  }

  // Of the kernel's slowest launch.
  void sample(const StepTime& step) {
    const CompiledKernel& kernel = work_.program.kernel(step.name);
    const auto launch = std::ranges::max_element(step.each, {}, &StepTime::Call::time) - step.each.begin();
    try {
      Samples samples =
          result_of<SamplesRequest>(exam_.ask(SamplesRequest{work_, kernel.symbol, static_cast<size_t>(launch)}));
      profile_.counters = samples.counters.text;
      if (!samples.by_offset.empty()) {
        std::vector<Hotspot> hotspots;
        for (const Instruction& instruction : exam_.builder.compiler().disassemble(work_.program, kernel)) {
          if (const auto sampled = samples.by_offset.find(instruction.offset); sampled != samples.by_offset.end())
            hotspots.emplace_back(std::move(sampled->second)).places = instruction.places;
        }
        profile_.lines = rank_lines(hotspots, draft());
      }
      if (profile_.lines.empty()) profile_.why_no_lines = why_no_samples(samples.counters.access);
    } catch (const Fault& fault) {
      profile_.why_no_lines = fault.what();
    } catch (const Error& error) {
      profile_.why_no_lines = error.what();
    }
  }

  static std::string why_no_samples(CounterAccess access) {
    if (access == CounterAccess::no_tool) return "Nsight Compute (ncu) is not installed";
    if (access == CounterAccess::no_permission) {
      return fmt::format("they need the hardware counters, and {}", kCounterPermissionAdvice);
    }
    return "Nsight Compute took no sample of this kernel";
  }

  Examination& exam_;
  Workload work_;
  DraftProfile profile_;
};

}  // namespace

DraftProfile profile_draft(Examination& exam, const Case& input, const std::string& kernel) {
  return DraftProfiler(exam, input).run(kernel);
}

std::vector<LineTime> rank_lines(const std::vector<Hotspot>& hotspots, const Candidate& draft) {
  double total = 0;
  std::map<SourceLine, Hotspot> by_line;
  for (const Hotspot& hotspot : hotspots) {
    total += static_cast<double>(hotspot.cost);
    const std::optional<SourceLine> line = line_to_blame(hotspot, draft);
    if (!line || hotspot.cost == 0) continue;
    Hotspot& sum = by_line[*line];
    sum.cost += hotspot.cost;
    for (const auto& [stall, count] : hotspot.stalls) sum.stalls[stall] += count;
  }
  std::vector<LineTime> lines;
  for (const auto& [line, sum] : by_line)
    lines.push_back({line.first, line.second, static_cast<double>(sum.cost) / total, describe_stalls(sum)});
  std::ranges::sort(lines, [](const LineTime& a, const LineTime& b) {
    return std::tie(b.share, a.file, a.line) < std::tie(a.share, b.file, b.line);
  });
  lines.resize(std::min(lines.size(), kMostRankedLines));
  return lines;
}

}  // namespace hone
