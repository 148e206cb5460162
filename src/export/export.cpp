#include "export/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compile/compiler.h"
#include "core/banned_word.h"
#include "export/contract_text.h"
#include "export/drop_in_text.h"
#include "export/python_text.h"
#include "export/routes_text.h"
#include "export/runtime_text.h"
#include "export/stamp.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

// The lower-case built-ins that the runtime uses.
constexpr std::string_view kBuiltIns =
    " abs all any bool bytes dict divmod enumerate filter float getattr int isinstance iter len list map max min next "
    "object range repr round set sorted str sum super tuple type zip ";

constexpr std::string_view kTakenByDropIns =
    " compile exec id slice staticmethod vars patch MODULES ModelNew ORIGINAL REFERENCE ";

class Writer {
 public:
  Writer(const Problem& problem, bool for_board) : problem_(problem), for_board_(for_board) {}

  [[nodiscard]] std::string solver(const std::vector<Shape>& pinned) const {
    std::vector<std::string> shapes;
    for (const Shape& shape : pinned) shapes.push_back(python_list(shape.dims));
    const std::string router = fmt::format(R"(ROUTER = Router(
    CONTRACT,
    ROUTES,
    pinned=[{}],
    compiler=Compiler(INTERFACE, {}),
)
)",
                                           join(shapes, ", "), python_list(nvrtc_options()));
    if (!for_board_) return router + "\nSOLVER = StreamSolver(ROUTER)\n";
    return fmt::format("{}\nLAUNCHER = {}\n\nSOLVER = BoardSolver(LAUNCHER, ROUTER)\n", router,
                       python_long_string(launcher_source()));
  }

  // A board calls only custom_kernel, and a small kernel would feel a second call. So that reaches tensors by position.
  [[nodiscard]] std::string entry_points() const {
    const Convention& call = problem_.call;
    std::map<std::string, std::string> by_position, by_name;
    std::vector<std::string> parameters;
    for (size_t i = 0; i < call.takes.size(); ++i) {
      const std::string& name = call.takes[i];
      by_position[name] = call.takes.size() == 1 ? "data" : fmt::format("data[{}]", i);
      if (call.places.contains(name)) by_position[name] = nested(name);
      by_name[name] = python_name(name);
      parameters.push_back(python_name(name) + ": " + python_type(problem_.contract, name));
    }
    std::string text =
        fmt::format("def custom_kernel(data: Any) -> Any:\n    \"\"\"Takes {}, and returns {}.\"\"\"\n{}",
                    as_tuple(call.takes), as_tuple(returned()), body(by_position));
    if (for_board_) return text;
    return text + fmt::format("\n\ndef {}({}) -> Any:\n    \"\"\"Returns {}, computed on the current stream.\"\"\"\n{}",
                              function_name(problem_), join(parameters, ", "), as_tuple(call.returns), body(by_name));
  }

 private:
  // In such data an input's type can differ from case to case.
  [[nodiscard]] std::string nested(const std::string& name) const {
    std::string text = "data";
    for (const nlohmann::json& key : nlohmann::json::parse(problem_.call.places.at(name)))
      text += "[" +
              (key.is_number() ? key.dump() : python_string(key.is_string() ? key.get<std::string>() : key.dump())) +
              "]";
    const std::vector<Tensor>& inputs = problem_.contract.inputs;
    const auto input = std::ranges::find(inputs, name, &Tensor::name);
    if (input == inputs.end() || input->role != Tensor::Role::plain) return text;
    return fmt::format("{}.to(torch.{})", text, traits(input->element).torch);
  }

  // `places` says where the function finds each thing that it takes.
  [[nodiscard]] std::string body(std::map<std::string, std::string> places) const {
    std::vector<std::string> arguments;
    size_t fresh = 0;
    for (const auto* tensors : {&problem_.contract.inputs, &problem_.contract.outputs}) {
      for (const Tensor& tensor : *tensors) {
        if (tensors == &problem_.contract.outputs && tensor.is_inout()) continue;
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
    for (const std::string& name : returned()) results.push_back(places.at(name));
    const std::string given = join(arguments, ", ");
    const std::string keep = fresh > 0 ? "outputs = " : "";
    const std::string first =
        for_board_ ? fmt::format("    outputs = SOLVER.launch({})\n    if outputs is None:\n    ", given) : "";
    return fmt::format("{}    {}SOLVER.solve({})\n    return {}\n", first, keep, given,
                       results.empty() ? "None" : join(results, ", "));
  }

  [[nodiscard]] const std::vector<std::string>& returned() const {
    return for_board_ && problem_.board && !problem_.board->returns.empty() ? problem_.board->returns
                                                                            : problem_.call.returns;
  }

  [[nodiscard]] bool is_given(const Tensor& tensor) const {
    return std::ranges::count(problem_.call.takes, tensor.name) > 0;
  }

  static std::string as_tuple(const std::vector<std::string>& names) {
    if (names.empty()) return "nothing";
    return names.size() == 1 ? names.front() : "(" + join(names, ", ") + ")";
  }

  const Problem& problem_;
  bool for_board_;
};

// What is left to find are the names in problem.yaml.
void refuse_banned_lines(const std::string& text, const Problem& problem) {
  for (const std::string& line : split_lines(text)) {
    if (!has_banned_word(line)) continue;
    throw UsageError(R"(the leaderboard refuses any file with the word "stream", and the export would hold `{}`; )"
                     "rename that in {}, or export with --no-board",
                     clip(trim(line), 100), problem.name);
  }
}

}  // namespace

std::string function_name(const Problem& problem) {
  const std::string name = replace_all(problem.name, "-", "_");
  if (!is_identifier(name)) return "run";
  // It must hide nothing that the file uses.
  const std::string runtime = runtime_text(false, !problem.module.name.empty());
  const bool in_runtime = std::ranges::any_of(split_lines(runtime), [&](const std::string& line) {
    const std::string words = replace_all(line, ",", "") + " ";
    const bool imports = line.starts_with("import ") || line.starts_with("from ");
    return (imports && contains(words.substr(words.find("import ")), " " + name + " ")) ||
           line.starts_with("def " + name + "(") || line.starts_with("class " + name + "(") ||
           line.starts_with("class " + name + ":") || (contains(line, " = ") && words.starts_with(name + " "));
  });
  const bool taken = in_runtime || contains(kBuiltIns, " " + name + " ") ||
                     contains(" allocate current_device custom_kernel ", " " + name + " ") ||
                     (!problem.module.name.empty() && contains(kTakenByDropIns, " " + name + " "));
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
  std::vector<std::string> arguments = problem.contract.arguments();
  for (const Tensor& input : problem.contract.inputs) {
    if (input.is_scalar()) arguments.push_back(input.name);
  }
  if (!board.empty() && !arguments.empty()) {
    throw UsageError("a board passes only tensors, and {} also takes {}; export it without a board", problem.name,
                     join(arguments, ", "));
  }
  const bool for_board = !board.empty(), for_module = !for_board && !problem.module.name.empty();
  const Writer writer(problem, for_board);
  // The stamp keeps the title off the first two lines, where Python would read "encoding: x" as the file's.
  const std::string title = fmt::format("{}, at the {} accuracy tier.", problem.title, accuracy);
  const std::string heading = for_board && has_banned_word(title) ? "" : python_comment(title) + "\n";
  std::string text = with_stamp(
      directives,
      fmt::format("{}{}\n\n{}\n{}\n{}\n\n{}", heading, runtime_text(for_board, for_module),
                  routes_text(problem, routes, for_board), "CONTRACT = " + contract_text(problem, problem.call.takes),
                  writer.solver(pinned),
                  writer.entry_points() + (for_module ? drop_in_text(problem, function_name(problem)) : "")));
  if (for_board) refuse_banned_lines(text, problem);
  return text;
}

}  // namespace hone
