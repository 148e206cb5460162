#include "leaderboard/comparison.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "compile/includes.h"
#include "judge/requests.h"
#include "judge/torch_reference.h"
#include "leaderboard/export.h"
#include "support/error.h"
#include "support/process.h"
#include "support/python.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr std::string_view kScript =
#include "leaderboard/compare.py.inc"
    ;

constexpr Seconds kPatience{900};  // for one process, which may have to build a C++ extension first

nlohmann::json describe_task(const Problem& problem, const std::string& accuracy) {
  nlohmann::json cases = nlohmann::json::array();
  for (const Case& input : problem.benchmarks) {
    cases.push_back({{"shape", input.shape.dims},
                     {"generate", generate_request(problem.contract, input).values},
                     {"check", check_request(problem.contract, input.shape, accuracy).values}});
    if (problem.torch) cases.back()["request"] = reference_request(problem.contract, *problem.torch, input);
  }
  return {{"source", problem.source},
          {"headers", with_standard_names(problem.headers)},
          {"takes", problem.call.takes},
          {"returns", problem.call.returns},
          {"residuals", problem.contract.residuals.size()},
          {"lossy", problem.contract.lossy},
          {"seed", std::random_device()()},
          {"cases", cases}};
}

// Returns the last thing that it said, which is the reason if it ended early.
std::string run_to_end(const std::vector<std::string>& command) {
  Child child(command, whole_environment());
  try {
    child.channel().receive(kPatience);
  } catch (const TimedOut&) {
    return "no result after " + format_duration(kPatience);
  }
  const std::string ending = child.end();
  const std::vector<std::string> lines = split_lines(trim(child.output()));
  return lines.empty() ? ending : lines.back();
}

}  // namespace

std::optional<Micros> Lineup::score() const {
  double logarithms = 0;
  for (const Showing& showing : cases) {
    if (!showing.time) return std::nullopt;
    logarithms += std::log(showing.time->count());
  }
  return Micros(std::exp(logarithms / static_cast<double>(cases.size())));
}

void check_contestant(const std::string& contestant) {
  if (contestant.ends_with(".py")) {
    if (!fs::is_regular_file(contestant)) throw UsageError("--against {}: there is no such file", contestant);
  } else if (!contains(contestant, ".") || !std::ranges::all_of(split(contestant, '.'), is_identifier)) {
    throw UsageError("--against {}: give a .py file that defines custom_kernel, or a function such as torch.geqrf",
                     contestant);
  }
}

Comparison::Comparison(const Problem& problem, const std::string& accuracy, const std::vector<Route>& routes)
    : python_(find_python().program), cases_(problem.benchmarks.size()) {
  write_file(folder_.path() / "compare.py", kScript);
  write_file(folder_.path() / "export.py", make_export(problem, accuracy, routes, destination_of(problem, {})));
  if (problem.torch) {
    for (const auto& [name, text] : reference_modules(*problem.torch))
      write_file(folder_.path() / "modules" / (name + ".py"), text);
  }
  write_file(folder_.path() / "task.json", describe_task(problem, accuracy).dump());
}

Lineup Comparison::run_export() {
  Lineup lineup = run(folder_.path() / "export.py");
  lineup.name = "hone";
  return lineup;
}

Lineup Comparison::run(const std::string& contestant) {
  const fs::path results = folder_.path() / "results.jsonl";
  write_file(results, "");
  Lineup lineup{contestant};
  while (lineup.cases.size() < cases_) {
    const std::string last_words = run_to_end({python_, folder_.path() / "compare.py", folder_.path(), contestant});
    const std::vector<std::string> lines = split_lines(read_text(results));
    if (lines.size() <= lineup.cases.size()) lineup.cases.resize(cases_, {.error = last_words});
    while (lineup.cases.size() < lines.size()) {
      const auto result = nlohmann::json::parse(lines[lineup.cases.size()]);
      lineup.device = result.at("device");
      lineup.cases.push_back({std::nullopt, result.value("gate_use", 0.0), result.value("error", "")});
      if (result.contains("loss")) lineup.cases.back().loss = result["loss"].get<double>();
      if (result.contains("us")) lineup.cases.back().time = Micros(result["us"].get<double>());
    }
  }
  return lineup;
}

}  // namespace hone
