#include "compile/diagnostics.h"

#include "support/text.h"

namespace hone {
namespace {

int number_before(std::string_view text, std::string_view unit) {
  const size_t end = text.find(unit);
  if (end == std::string_view::npos) return 0;
  const size_t start = text.rfind(' ', end - 1) + 1;
  return static_cast<int>(parse_integer(text.substr(start, end - start)).value_or(0));
}

constexpr std::string_view kSlowdownMark = "Potential Performance Loss: ";

}  // namespace

KernelUsage read_usage(std::string_view log, const std::string& symbol, const std::string& name) {
  const size_t start = log.find("entry function '" + symbol + "'");
  if (start == std::string_view::npos) return {name};
  const std::string_view report = log.substr(start, log.find("entry function '", start + 1) - start);
  return {name, number_before(report, " registers"), number_before(report, " bytes spill stores"),
          number_before(report, " bytes stack frame"), number_before(report, " bytes smem")};
}

std::vector<Slowdown> read_slowdowns(std::string_view log, const std::vector<std::string>& symbols,
                                     const std::vector<std::string>& kernels) {
  std::vector<Slowdown> slowdowns;
  for (const std::string& line : split_lines(log)) {
    const size_t mark = line.find(kSlowdownMark), code = line.find("(C");
    if (!line.starts_with("ptxas") || mark == std::string::npos) continue;
    Slowdown& slowdown = slowdowns.emplace_back();
    if (code < mark) slowdown.code = line.substr(code + 1, line.find(')', code) - code - 1);
    slowdown.text = line.substr(mark + kSlowdownMark.size());
    for (size_t i = 0; i < symbols.size(); ++i) {
      if (!contains(line, "'" + symbols[i] + "'")) continue;
      slowdown.kernel = kernels.at(i);
      slowdown.text = replace_all(slowdown.text, symbols[i], kernels[i]);
    }
  }
  return slowdowns;
}

std::string to_string(const Slowdown& slowdown) {
  const char* advice =
      slowdown.code == "C7515" ? " (before NVRTC 12.9, sums that start undefined are enough to cause it)" : "";
  return "ptxas warns of lost speed" + (slowdown.code.empty() ? "" : " (" + slowdown.code + ")") + ": " +
         clip(slowdown.text, 300) + advice;
}

std::string without_usage(std::string_view log) {
  std::string kept;
  for (const std::string& line : split_lines(log)) {
    const bool usage = line.starts_with("ptxas info") || contains(line, " bytes stack frame");
    if (!usage || contains(line, "Performance")) kept += line + "\n";
  }
  return trim(kept).empty() ? "" : kept;
}

std::string first_error(std::string_view log) {
  for (const std::string& line : split_lines(log)) {
    if (contains(line, "error") || contains(line, "fatal")) return clip(trim(line), 300);
  }
  return clip(trim(log), 300);
}

}  // namespace hone
