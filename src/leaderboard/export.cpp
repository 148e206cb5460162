#include "leaderboard/export.h"

#include <fmt/format.h>

#include <algorithm>

#include "compile/compiler.h"
#include "compile/unit.h"
#include "model/banned_word.h"
#include "support/error.h"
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

std::string shape_list(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape.dims, ", ")); }

class Writer {
 public:
  Writer(const Problem& problem, bool for_board) : problem_(problem), for_board_(for_board) {}

  [[nodiscard]] std::string comment(const std::string& text) const {
    return for_board_ && has_banned_word(text) ? "" : "# " + replace_all(printable(text), "\n", " ");
  }

  // Each source and each header once, however many routes use it.
  [[nodiscard]] std::string kernels(const std::vector<Route>& routes) const {
    const Headers available = with_standard_names(problem_.headers);
    Headers used;
    collect_includes(unit_head({}), available, used);
    std::vector<std::string> sources;
    std::string text;
    std::string table;
    for (const Route& route : routes) {
      const std::string& source = route.candidate.source;
      const auto index = static_cast<size_t>(std::ranges::find(sources, source) - sources.begin());
      if (index == sources.size()) {
        sources.push_back(source);
        collect_includes(source, available, used);
        text += fmt::format("SOURCE_{} = {}\n\n", index, code(source));
      }
      table += route_line(route, index);
    }
    text += "HEADERS: dict[str, str] = {}\n\n";
    for (const auto& [name, content] : used) text += fmt::format("HEADERS[\"{}\"] = {}\n\n", name, code(content));
    return text + "ROUTES = [\n" + table + "]\n";
  }

  [[nodiscard]] std::string solver(const std::vector<Shape>& pinned) const {
    const Contract& contract = problem_.contract;
    std::string tensors;
    for (const Tensor& tensor : contract.inputs) tensors += tensor_line(tensor, "input");
    for (const Tensor& tensor : contract.outputs) {
      tensors += tensor_line(tensor, is_given(tensor) ? "given output" : "new output");
    }
    std::vector<std::string> shapes;
    std::ranges::transform(pinned, std::back_inserter(shapes), shape_list);
    return fmt::format(R"(SOLVER = Solver(
    dims={},
    batch_dim="{}",
    tensors=[
{}    ],
    routes=ROUTES,
    pinned=[{}],
    compiler=Compiler(HEADERS, {}),
)
)",
                       quoted_list(contract.dims), problem_.batch_dim, tensors, join(shapes, ", "),
                       quoted_list(nvrtc_options()));
  }

  // Tensors' names may be Python's keywords, so they are reached by position.
  [[nodiscard]] std::string entry_point() const {
    const Convention& call = problem_.call;
    std::map<std::string, std::string> places;
    for (size_t i = 0; i < call.takes.size(); ++i) {
      places[call.takes[i]] = call.takes.size() == 1 ? "data" : fmt::format("data[{}]", i);
    }
    std::vector<std::string> arguments;
    size_t fresh = 0;
    for (const auto* tensors : {&problem_.contract.inputs, &problem_.contract.outputs}) {
      for (const Tensor& tensor : *tensors) {
        if (is_given(tensor)) {
          arguments.push_back(places.at(tensor.name));
        } else {
          places[tensor.name] = fmt::format("outputs[{}]", fresh++);
        }
      }
    }
    std::vector<std::string> results;
    results.reserve(call.returns.size());
    for (const std::string& name : call.returns) results.push_back(places.at(name));
    return fmt::format(R"(def custom_kernel(data: Any) -> Any:
    """Takes {}, and returns {}."""
    {}SOLVER.solve({})
    return {}
)",
                       as_tuple(call.takes), as_tuple(call.returns), fresh > 0 ? "outputs = " : "",
                       join(arguments, ", "), join(results, ", "));
  }

 private:
  [[nodiscard]] std::string code(const std::string& source) const {
    return literal(for_board_ ? without_banned_comments(source) : source);
  }

  [[nodiscard]] bool is_given(const Tensor& tensor) const {
    return std::ranges::count(problem_.call.takes, tensor.name) > 0;
  }

  static std::string as_tuple(const std::vector<std::string>& names) {
    return names.size() == 1 ? names.front() : "(" + join(names, ", ") + ")";
  }

  static std::string tensor_line(const Tensor& tensor, std::string_view kind) {
    return fmt::format("        Tensor(\"{}\", torch.{}, {}, \"{}\"),\n", tensor.name, traits(tensor.element).torch,
                       quoted_list(tensor.dims), kind);
  }

  [[nodiscard]] std::string route_line(const Route& route, size_t source) const {
    std::vector<std::string> knobs;
    for (const auto& [name, value] : resolve_knobs(route.candidate)) {
      knobs.push_back(fmt::format("\"{}\": {}", name, value));
    }
    const std::string shape = route.shape ? shape_list(*route.shape) : "None";
    const std::string time = route.champion ? ", " + format_time(route.champion->time, false) : "";
    return fmt::format("    Route({}, SOURCE_{}, {{{}}}),  {}\n", shape, source, join(knobs, ", "),
                       comment(route.origin + time));
  }

  const Problem& problem_;
  bool for_board_;
};

}  // namespace

Destination destination_of(const Problem& problem, const LeaderboardSettings& settings) {
  const Board own = problem.board.value_or(Board{"", {"H100"}});
  Destination destination{lowercase(settings.board.empty() ? own.name : settings.board),
                          settings.gpu.empty() ? own.gpus.front() : settings.gpu};
  if (destination.board.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.") != std::string::npos) {
    throw UsageError(R"("{}" is not the name of a board; one looks like prefixsum_v2)", destination.board);
  }
  return destination;
}

std::string make_export(const Problem& problem, const std::string& accuracy, const std::vector<Route>& routes,
                        const Destination& destination, const std::vector<Shape>& pinned) {
  const auto& [board, gpu] = destination;
  const std::string directives =
      board.empty() ? "" : fmt::format("#!POPCORN leaderboard {}\n#!POPCORN gpu {}\n", board, gpu);
  const Writer writer(problem, !board.empty());
  const std::string title =
      fmt::format("{}, at the {} accuracy tier. Exported by hone {}.", problem.title, accuracy, version());
  return fmt::format("{}{}\n{}\n\n{}\n{}\n\n{}", directives, writer.comment(title), kRuntime, writer.kernels(routes),
                     writer.solver(pinned), writer.entry_point());
}

}  // namespace hone
