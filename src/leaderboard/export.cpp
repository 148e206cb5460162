#include "leaderboard/export.h"

#include <fmt/format.h>

#include <algorithm>

#include "compile/compiler.h"
#include "compile/unit.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr std::string_view kRuntime =
#include "leaderboard/runtime.py.inc"
    ;

std::string literal(const std::string& text) {
  if (text.ends_with('\n') && !contains(text, "'''")) return "r'''" + text + "'''";
  return "'''" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'''";
}

std::string quoted_list(const std::vector<std::string>& words) {
  return words.empty() ? "[]" : "[\"" + join(words, "\", \"") + "\"]";
}

std::string tensor_list(const std::vector<Tensor>& tensors) {
  std::vector<std::string> items;
  items.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    items.push_back(fmt::format("Tensor(\"{}\", torch.{}, {})", tensor.name, traits(tensor.element).torch,
                                quoted_list(tensor.dims)));
  }
  return "[" + join(items, ", ") + "]";
}

std::string route_line(const Route& route, size_t source) {
  std::vector<std::string> knobs;
  for (const auto& [name, value] : resolve_knobs(route.candidate))
    knobs.push_back(fmt::format("\"{}\": {}", name, value));
  const std::string shape = route.shape ? fmt::format("[{}]", fmt::join(route.shape->dims, ", ")) : "None";
  const std::string time = route.champion ? ", " + format_time(route.champion->time, false) : "";
  return fmt::format("    Route({}, SOURCE_{}, {{{}}}),  # {}{}\n", shape, source, join(knobs, ", "), route.origin,
                     time);
}

}  // namespace

std::string make_export(const Problem& problem, const std::string& accuracy, const std::vector<Route>& routes) {
  const Headers available = with_standard_names(problem.headers);
  Headers used;
  collect_includes(unit_head({}), available, used);
  std::vector<std::string> sources;
  std::string route_lines;
  for (const Route& route : routes) {
    const std::string& source = route.candidate.source;
    const auto index = static_cast<size_t>(std::ranges::find(sources, source) - sources.begin());
    if (index == sources.size()) sources.push_back(source);
    collect_includes(source, available, used);
    route_lines += route_line(route, index);
  }

  std::string file = fmt::format("# {}, at the {} accuracy tier. Exported by hone {}.\n{}\n\n", problem.title, accuracy,
                                 version(), kRuntime);
  for (size_t i = 0; i < sources.size(); ++i) file += fmt::format("SOURCE_{} = {}\n\n", i, literal(sources[i]));
  file += "HEADERS: dict[str, str] = {}\n\n";
  for (const auto& [name, content] : used) file += fmt::format("HEADERS[\"{}\"] = {}\n\n", name, literal(content));

  const Contract& contract = problem.contract;
  return file + fmt::format(R"(ROUTES = [
{}]

SOLVER = Solver(
    dims={},
    batch_dim="{}",
    inputs={},
    outputs={},
    routes=ROUTES,
    compiler=Compiler(HEADERS, {}),
)


def custom_kernel(data):
    outputs = SOLVER.solve({})
    return {}
)",
                            route_lines, quoted_list(contract.dims), problem.batch_dim, tensor_list(contract.inputs),
                            tensor_list(contract.outputs), quoted_list(nvrtc_options()),
                            contract.inputs.size() == 1 ? "data" : "*data",
                            contract.outputs.size() == 1 ? "outputs[0]" : "outputs");
}

}  // namespace hone
