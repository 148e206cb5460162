#include "tools/reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "support/error.h"
#include "support/text.h"

namespace hone::tools {
namespace {

constexpr size_t kPageLines = 400, kPageBytes = 24'000, kLineBytes = 1000, kSectionBytes = 6000;
constexpr size_t kListed = 24, kListedFailures = 8, kListedLaunches = 16;

}  // namespace

std::string page_of(const std::string& title, const std::vector<std::string>& lines, int64_t first) {
  const auto start = static_cast<size_t>(std::max<int64_t>(first, 1));
  if (start > std::max<size_t>(lines.size(), 1)) throw UsageError("{} has only {} lines", title, lines.size());
  std::string text;
  size_t next = start;
  for (; next <= lines.size() && next < start + kPageLines && text.size() < kPageBytes; ++next)
    text += fmt::format("{}\t{}\n", next, clip(lines[next - 1], kLineBytes));
  return fmt::format("{}, lines {} to {} of {}{}:\n{}", title, start, next - 1, lines.size(),
                     next <= lines.size() ? fmt::format(" (from_line {} goes on)", next) : "", text);
}

std::string section(const std::string& heading, const std::string& text) {
  return trim(text).empty() ? "" : fmt::format("\n{}\n{}\n", heading, clip(trim(text), kSectionBytes));
}

std::string kernel_lines(const std::vector<KernelUsage>& kernels) {
  std::string text;
  for (const KernelUsage& kernel : kernels | std::views::take(kListed)) {
    text += fmt::format("{}: {} registers, {} spilled bytes, {} stack bytes, {} static shared bytes\n", kernel.name,
                        kernel.registers, kernel.spill_bytes, kernel.stack_bytes, kernel.shared_bytes);
  }
  return text;
}

std::string step_lines(const std::vector<StepTime>& steps, bool emulated) {
  std::vector<StepTime> slowest = steps;
  std::ranges::stable_sort(slowest, std::greater(), &StepTime::total);
  std::string text;
  for (const StepTime& step : slowest | std::views::take(kListed)) {
    std::vector<std::string> each;
    for (const StepTime::Call& call : step.each | std::views::take(kListedLaunches))
      each.push_back(fmt::format("{:.1f}", call.time.count()));
    if (step.each.size() > kListedLaunches) each.emplace_back("...");
    text += fmt::format("{}: {} in {} {}{}\n", step.name, format_time(step.total, emulated), step.calls,
                        step.calls == 1 ? "launch" : "launches", each.size() > 1 ? " (" + join(each, " ") + ")" : "");
  }
  return text;
}

std::string error_lines(const Verdict& verdict) {
  std::vector<CaseResult> cases = verdict.cases;
  std::ranges::stable_sort(cases, std::greater(), &CaseResult::gate_use);
  std::string text;
  for (const CaseResult& result : cases | std::views::take(kListedFailures)) {
    if (!text.empty() && result.gate_use() <= 1) break;
    std::vector<std::string> shares;
    for (const Residual& residual : result.residuals)
      shares.push_back(fmt::format("{} {:.2g}", residual.name, residual.share));
    text += fmt::format("{}: {}\n", to_string(result.input), join(shares, ", "));
  }
  return section("The largest errors, as shares of their bounds (above 1 fails):", text);
}

}  // namespace hone::tools
