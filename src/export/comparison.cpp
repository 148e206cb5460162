#include "export/comparison.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "compile/includes.h"
#include "export/export.h"
#include "measure/requests.h"
#include "measure/torch_reference.h"
#include "support/error.h"
#include "support/process.h"
#include "support/python.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr std::string_view kScript =
#include "export/compare.py.inc"
    ;

constexpr Seconds kPatience{900};  // for one process, which may have to build a C++ extension first

nlohmann::json describe_task(const Problem& problem, const std::string& accuracy) {
  nlohmann::json cases = nlohmann::json::array();
  for (const Case& input : problem.benchmarks) {
    cases.push_back({{"shape", input.shape.dims},
                     {"generate", generate_request(problem.contract, input, accuracy).values},
                     {"check", check_request(problem.contract, input.shape, accuracy).values}});
    if (problem.torch) cases.back()["request"] = reference_request(problem.contract, *problem.torch, input);
  }
  const Candidate checker = with_full_includes(problem.checker);
  return {{"source", checker.source},
          {"headers", checker.headers},
          {"knobs", resolve_knobs(checker)},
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
  const std::string ending = child.end().description;
  const std::vector<std::string> lines = split_lines(trim(child.output()));
  return lines.empty() ? ending : lines.back();
}

}  // namespace

std::optional<Micros> ImplementationTimings::score() const {
  double logarithms = 0;
  for (const CaseTiming& timing : cases) {
    if (!timing.time) return std::nullopt;
    logarithms += std::log(timing.time->count());
  }
  return Micros(std::exp(logarithms / static_cast<double>(cases.size())));
}

void check_implementation_name(const std::string& implementation) {
  if (implementation.ends_with(".py")) {
    if (!fs::is_regular_file(implementation)) throw UsageError("--against {}: there is no such file", implementation);
  } else if (!contains(implementation, ".") || !std::ranges::all_of(split(implementation, '.'), is_identifier)) {
    throw UsageError("--against {}: give a .py file that defines custom_kernel, or a function such as torch.geqrf",
                     implementation);
  }
}

Comparison::Comparison(const Problem& problem, const std::string& accuracy, const std::vector<Route>& routes)
    : python_(find_python().program), cases_(problem.benchmarks.size()) {
  write_file(folder_.path() / "compare.py", kScript);
  Problem checked = problem;
  if (checked.board) checked.board->returns.clear();  // the checker needs every output
  checked.call.places.clear();                        // compare.py has only the tensors
  write_file(folder_.path() / "export.py", make_export(checked, accuracy, routes, destination_of(problem, {})));
  if (problem.torch) {
    for (const auto& [name, text] : reference_modules(*problem.torch))
      write_file(folder_.path() / "modules" / (name + ".py"), text);
  }
  write_file(folder_.path() / "task.json", describe_task(problem, accuracy).dump());
}

ImplementationTimings Comparison::run_export() {
  ImplementationTimings timings = run(folder_.path() / "export.py");
  timings.name = "hone";
  return timings;
}

ImplementationTimings Comparison::run(const std::string& implementation) {
  const fs::path results = folder_.path() / "results.jsonl";
  write_file(results, "");
  ImplementationTimings timings{implementation};
  while (timings.cases.size() < cases_) {
    const std::string last_words = run_to_end({python_, folder_.path() / "compare.py", folder_.path(), implementation});
    const std::vector<std::string> lines = split_lines(read_text(results));
    if (lines.size() <= timings.cases.size()) timings.cases.resize(cases_, {.error = last_words});
    while (timings.cases.size() < lines.size()) {
      const auto result = nlohmann::json::parse(lines[timings.cases.size()]);
      timings.device = result.at("device");
      timings.cases.push_back({std::nullopt, result.value("gate_use", 0.0), result.value("error", "")});
      if (result.contains("loss")) timings.cases.back().loss = result["loss"].get<double>();
      if (result.contains("us")) timings.cases.back().time = Micros(result["us"].get<double>());
    }
  }
  return timings;
}

}  // namespace hone
