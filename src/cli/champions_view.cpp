#include "cli/champions_view.h"

#include <fmt/core.h>

#include "cli/terminal.h"
#include "cli/text_view.h"
#include "support/text.h"

namespace hone::cli {
namespace {

std::string victories_text(const std::vector<Victory>& victories) {
  Table table({"shape", "won its race", ">design", "idea"});
  for (const auto& [shape, design, idea, rival, speedup] : victories) {
    table.add({to_string(shape),
               speedup && rival ? fmt::format("{:.3f}x over #{}", speedup->estimate, number(*rival)) : "unopposed",
               fmt::format("#{}", number(design)), clip(idea, 100)});
  }
  return table.text();
}

}  // namespace

std::string best_text(const BestResult& result) {
  const Bench& bench = result.bench.value();
  return bench_line(bench) + "\n\n" + champions_text(bench, result.champions) + "\n" + victories_text(result.victories);
}

std::string replay_text(const ReplayResult& result) {
  const bool emulated = result.bench.emulated;
  Table table({"shape", "kernel", ">recorded", ">now", ">change", ">gate use", "result"});
  for (const Replayed& one : result.replays) {
    const Verdict& verdict = one.verdict;
    const std::optional<Champion>& then = one.route.champion;
    const std::optional<ShapeResult> now = one.timing();
    table.add({shape_name(one.route), one.route.origin, then ? format_time(then->time, emulated, then->error) : "-",
               now ? format_time(now->time, emulated, now->error) : "-",
               then && now ? fmt::format("{:+.1f}%", 100 * (now->time / then->time - 1)) : "-",
               fmt::format("{:.2g}", verdict.gate_use()),
               is_correct(verdict.outcome) ? fmt::format("passed {} cases", verdict.cases.size())
                                           : to_string(verdict.outcome) + ": " + verdict.detail});
  }
  return table.text() + (result.score ? "score: " + format_time(*result.score, emulated, result.error) + "\n" : "");
}

}  // namespace hone::cli
