#include "leaderboard/export.h"

#include <fmt/format.h>

#include <algorithm>

#include "compile/compiler.h"
#include "compile/unit.h"
#include "leaderboard/runtime_text.h"
#include "model/banned_word.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr std::string_view kKeywords =
    " and as assert async await def del elif except finally from global import in is lambda nonlocal not or pass raise "
    "with yield None True False outputs ";

// A name of the problem's as a Python name.
std::string python_name(const std::string& name) { return contains(kKeywords, " " + name + " ") ? name + "_" : name; }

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
    std::vector<std::string> choices;
    for (const auto& [dim, values] : contract.choices)
      choices.push_back(fmt::format("\"{}\": {}", dim, shape_list({values})));
    const std::string opening =
        for_board_ ? fmt::format("LAUNCHER = {}\n\nSOLVER = BoardSolver(\n    LAUNCHER,", literal(launcher_source()))
                   : "SOLVER = StreamSolver(";
    return fmt::format(R"({}
    dims={},
    batch_dim="{}",
    choices={{{}}},
    tensors=[
{}    ],
    routes=ROUTES,
    pinned=[{}],
    compiler=Compiler(HEADERS, {}),
)
)",
                       opening, quoted_list(contract.dims), problem_.batch_dim, join(choices, ", "), tensors,
                       join(shapes, ", "), quoted_list(nvrtc_options()));
  }

  // A board calls only custom_kernel, and a small kernel would feel a second call. So that reaches tensors by position.
  [[nodiscard]] std::string entry_points() const {
    const Convention& call = problem_.call;
    std::map<std::string, std::string> by_position, by_name;
    std::vector<std::string> parameters;
    for (size_t i = 0; i < call.takes.size(); ++i) {
      const std::string& name = call.takes[i];
      by_position[name] = call.takes.size() == 1 ? "data" : fmt::format("data[{}]", i);
      by_name[name] = python_name(name);
      parameters.push_back(python_name(name) + (is_argument(name) ? ": int" : ": torch.Tensor"));
    }
    std::string text =
        fmt::format("def custom_kernel(data: Any) -> Any:\n    \"\"\"Takes {}, and returns {}.\"\"\"\n{}",
                    as_tuple(call.takes), as_tuple(call.returns), body(by_position));
    if (for_board_) return text;
    return text + fmt::format("\n\ndef {}({}) -> Any:\n    \"\"\"Returns {}, computed on the current stream.\"\"\"\n{}",
                              function_name(problem_), join(parameters, ", "), as_tuple(call.returns), body(by_name));
  }

 private:
  // `places` says where the function finds each thing that it takes.
  [[nodiscard]] std::string body(std::map<std::string, std::string> places) const {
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
    for (const std::string& name : problem_.contract.arguments()) {
      arguments.push_back(fmt::format("**{{\"{}\": {}}}", name, places.at(name)));
    }
    std::vector<std::string> results;
    for (const std::string& name : problem_.call.returns) results.push_back(places.at(name));
    const std::string given = join(arguments, ", ");
    const std::string keep = fresh > 0 ? "outputs = " : "";
    const std::string first =
        for_board_ ? fmt::format("    outputs = SOLVER.launch({})\n    if outputs is None:\n    ", given) : "";
    return fmt::format("{}    {}SOLVER.solve({})\n    return {}\n", first, keep, given, join(results, ", "));
  }

  [[nodiscard]] bool is_argument(const std::string& name) const {
    return std::ranges::count(problem_.contract.dims, name) > 0;
  }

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
    const std::string time =
        route.champion ? ", " + format_time(route.champion->time, false, route.champion->error) : "";
    return fmt::format("    Route({}, SOURCE_{}, {{{}}}),  {}\n", shape, source, join(knobs, ", "),
                       comment(route.origin + time));
  }

  const Problem& problem_;
  bool for_board_;
};

}  // namespace

std::string function_name(const Problem& problem) {
  const std::string name = replace_all(problem.name, "-", "_");
  if (!is_identifier(name)) return "run";
  // It must hide nothing that the runtime uses.
  const std::vector<std::string> builtins{"abs",   "all",   "any", "bytes",  "custom_kernel", "filter",
                                          "float", "int",   "len", "map",    "max",           "min",
                                          "range", "round", "set", "sorted", "sum",           "zip"};
  const std::string runtime = runtime_text(false);
  const bool taken = std::ranges::count(builtins, name) > 0 || contains(runtime, "def " + name + "(") ||
                     contains(runtime, "import " + name + "\n");
  return taken ? name + "_" : python_name(name);
}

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
  if (const std::vector<std::string> arguments = problem.contract.arguments(); !board.empty() && !arguments.empty()) {
    throw UsageError("a board passes only tensors, and {} also takes {}; export it without a board", problem.name,
                     join(arguments, ", "));
  }
  const Writer writer(problem, !board.empty());
  const std::string title =
      fmt::format("{}, at the {} accuracy tier. Exported by hone {}.", problem.title, accuracy, version());
  return fmt::format("{}{}\n{}\n\n{}\n{}\n\n{}", directives, writer.comment(title), runtime_text(!board.empty()),
                     writer.kernels(routes), writer.solver(pinned), writer.entry_points());
}

}  // namespace hone
