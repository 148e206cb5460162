#include "agent/system_prompt.h"

#include <fmt/format.h>

#include <algorithm>

#include "agent/prompt_template.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

using kainjow::mustache::list;
using kainjow::mustache::object;

// "640x512 dense, with cond = 2"
list describe_cases(const Contract& contract, const std::vector<Case>& cases) {
  list lines;
  for (const Case& input : cases) {
    std::vector<std::string> values;
    for (size_t i = 0; i < std::min(input.parameters.size(), contract.parameters.size()); ++i)
      values.push_back(fmt::format("{} = {:g}", contract.parameters[i], input.parameters[i]));
    lines.emplace_back(fmt::format("{} {}{}{}", to_string(input.shape), input.family, values.empty() ? "" : ", with ",
                                   join(values, " and ")));
  }
  return lines;
}

std::string describe_limits(const Contract& contract) {
  std::vector<std::string> limits;
  for (const auto& [dim, values] : contract.choices)
    limits.push_back(fmt::format("{} is one of {}", dim, fmt::join(values, ", ")));
  for (const auto& [dim, value] : contract.least) limits.push_back(fmt::format("{} is at least {}", dim, value));
  return join(limits, "; ");
}

}  // namespace

std::vector<std::string> write_system_prompts(const Problem& problem, const DeviceInfo& device, const Bench& bench,
                                              size_t room) {
  const Contract& contract = problem.contract;
  const std::string& io = problem.headers.at("hone/io.cuh");
  const size_t start = io.find("struct ");
  list shapes;
  for (const BenchShape& entry : bench.shapes) shapes.emplace_back(to_string(entry.shape));
  const double terabytes = device.bytes_per_second / 1e12;
  const object values{{"title", problem.title},
                      {"notes", problem.notes},
                      {"accuracy", bench.accuracy},
                      {"io", problem.io},
                      {"io_fields", io.substr(start, io.find("\n\n", start) - start)},
                      {"shapes", shapes},
                      {"dims", join(contract.dims, " x ")},
                      {"batch", problem.batch_dim},
                      {"limits", describe_limits(contract)},
                      {"benchmarks", describe_cases(contract, problem.benchmarks)},
                      {"families", join(contract.families, ", ")},
                      {"stresses", describe_stresses(problem)},
                      {"tolerance", describe_tolerance(problem)},
                      {"residuals", problem.torch ? "" : join(contract.residuals, ", ")},
                      {"deterministic", std::ranges::count(contract.deterministic, bench.accuracy) > 0},
                      {"for_board", problem.board.has_value()},
                      {"library", read_text(data_root() / "kernels/include/README.md")},
                      {"device", device.name},
                      {"emulated", device.emulated},
                      {"architecture", device.architecture()},
                      {"multiprocessors", std::to_string(device.multiprocessors)},
                      {"shared_bytes", std::to_string(device.shared_bytes)},
                      {"l2_mib", std::to_string(device.l2_bytes >> 20)},
                      {"terabytes", terabytes > 0 ? fmt::format("{:.2g}", terabytes) : ""}};

  const std::string text = read_template("system.md");
  std::vector<std::string> prompts{render_template(text, values)};
  std::vector<PromptFile> shown;
  for (const PromptFile& file : checker_files(problem)) {
    if (file.text.size() > room) continue;
    room -= file.text.size();
    shown.push_back(file);
    object with_files = values;
    with_files.emplace("checker_files", file_values(shown));
    prompts.push_back(render_template(text, with_files));
  }
  return prompts;
}

}  // namespace hone
