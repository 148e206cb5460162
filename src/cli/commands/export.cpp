#include "commands/export.h"
#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/package_view.h"
#include "cli/selection_view.h"
#include "cli/terminal.h"
#include "commands/run_profiled.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

constexpr int64_t kMostSweptShapes = 2000;

using Cards = std::map<std::string, std::vector<Routing>>;

Json routes_json(const std::vector<Route>& routes) {
  Json list = Json::array();
  for (const Route& route : routes) {
    list.push_back({{"shape", route.shape ? Json(to_string(*route.shape)) : Json()}, {"origin", route.origin}});
  }
  return list;
}

std::string routes_text(const std::vector<Route>& routes) {
  Table table({"shape", "kernel", "knobs"});
  for (const Route& route : routes) {
    table.add({route.shape ? to_string(*route.shape) : "any other", route.origin, to_string(route.candidate.knobs)});
  }
  return table.text();
}

Json cards_json(const Cards& routed) {
  Json cards = Json::object();
  for (const auto& [card, routings] : routed) {
    for (const Routing& routing : routings) cards[card][to_string(routing.shape)] = routing.route->origin;
  }
  return cards;
}

std::string cards_text(const Cards& routed) {
  if (routed.empty()) return "";
  std::vector<std::string> headings{"shape"};
  for (const auto& [card, routings] : routed) headings.push_back(card);
  Table table(headings);
  const std::vector<Routing>& shapes = routed.begin()->second;
  for (size_t i = 0; i < shapes.size(); ++i) {
    std::vector<std::string> row{to_string(shapes[i].shape)};
    for (const auto& [card, routings] : routed) row.push_back(routings[i].route->origin);
    table.add(row);
  }
  return table.text() + "\n";
}

std::string drop_in_names(const TorchModule& module) {
  return module.name.empty() ? "" : module.source.empty() ? "patch, " : "ModelNew, patch, ";
}

class ExportCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Write the champions as one Python file, or as a package for PyTorch",
                   "hone export -o submission.py");
    flags.option("id", id_, "One correct attempt instead of the champions");
    flags.option("-o,--output", output_, "The file (default: submission.py); - prints it");
    flags.flag("--force", request_.force, "Replace the file even if hone did not write it, or it was edited");
    flags.flag("--check", request_.check_cards,
               "Also compile it for B200, H100, A100 and L4, and show which kernels each takes");
    flags.flag("--no-board", no_board_,
               "For your own code: a function on the current stream, as accurate as PyTorch's");
    flags.option("--package", package_, "Write a project for pip into this folder, whose name is the package's");
    flags.repeated("--with", more_problems_, "For --package: a further problem");
    flags.flag("--profiled", profiled_, "For --package: the problems of the last `hone profile`");
    flags.repeated("--range", ranges_, "For --package: the sizes to serve, as in n=1:4096, qr.n=1:4096 or MiB=500");
    flags.option("--sweep", sweep_, "For --package: how many seeded shapes to judge (default: 64, or 8 emulated)");
    flags.setting("--seed", "seed", "For --package: chooses those shapes (default: 1)");
    flags.setting("--board", "leaderboard.board", "The board that the file names (default: the problem's)");
    flags.setting("--gpu", "leaderboard.gpu", "The GPU that the file names, and whose champions it prefers");
  }

  int run(Context& context) override {
    if (package_) return write_package(context);
    if (!more_problems_.empty() || !ranges_.empty() || sweep_ || profiled_)
      throw UsageError("--with, --profiled, --range and --sweep are only for --package");
    const std::string file = output_.value_or("submission.py");
    if (file != "-" && !file.ends_with(".py"))
      throw UsageError("{} would not be importable; give a name that ends in .py", file);
    if (file != "-") request_.file = file;
    if (id_) request_.attempt = AttemptId{parse_id(*id_)};
    request_.for_board = !no_board_;
    const auto [text, accuracy, function, selection, cards] = export_kernels(context, request_);
    say_selection(selection);
    if (file == "-") {
      std::fputs(text.c_str(), stdout);
    } else if (context.json()) {
      print_json({{"file", file},
                  {"bytes", text.size()},
                  {"routes", routes_json(selection.routes)},
                  {"cards", cards_json(cards)},
                  {"accuracy", accuracy},
                  {"device", selection.bench ? Json(selection.bench->device) : Json()},
                  {"passed_over", passed_over_json(selection)}});
    } else {
      print(fmt::format("{}\n{}Wrote {} ({} KiB), at the {} tier. It defines {}{}custom_kernel.\n",
                        routes_text(selection.routes), cards_text(cards), file, text.size() / 1024, accuracy,
                        function.empty() ? "" : drop_in_names(context.problem().module),
                        function.empty() ? "" : function + " and "));
    }
    return 0;
  }

 private:
  int write_package(Context& context) const {
    if (id_ || output_ || request_.check_cards)
      throw UsageError("--package takes no attempt's number, --output or --check");
    PackageRequest request{.folder = *package_, .more_problems = more_problems_, .force = request_.force};
    if (profiled_) {
      const std::vector<std::string> problems = profiled_with_champions(context);
      context.select(problems.front());
      request.more_problems.insert(request.more_problems.end(), problems.begin(), problems.end());
    }
    std::ranges::transform(ranges_, std::back_inserter(request.range), parse_range_wish);
    if (sweep_) {
      const int64_t shapes = parse_integer(*sweep_).value_or(0);
      if (shapes < 1 || shapes > kMostSweptShapes)
        throw UsageError("--sweep takes a number from 1 to {}", kMostSweptShapes);
      request.sweep = shapes;
    }
    const PackageResult package = export_package(context, request);
    say_package_remarks(package);
    context.json() ? print_json(package_json(package, *package_)) : print(package_text(package, *package_));
    return 0;
  }

  ExportRequest request_;
  std::optional<std::string> id_, output_, package_, sweep_;
  std::vector<std::string> more_problems_, ranges_;
  bool no_board_ = false, profiled_ = false;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace hone::cli
