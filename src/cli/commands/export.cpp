#include "leaderboard/export.h"

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/shipment.h"
#include "cli/terminal.h"
#include "support/error.h"

namespace hone::cli {
namespace {

class ExportCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Write the champions as one Python file", "hone export -o submission.py");
    flags.option("-o,--output", output_, "The file (default: submission.py); - prints it");
    flags.flag("--check", check_, "Also compile it for B200, H100, A100 and L4, and show which kernels each takes");
    flags.flag("--no-board", no_board_, "For your own code: a function that runs on the current stream");
    flags.setting("--board", "leaderboard.board", "The board that the file names (default: the problem's)");
    flags.setting("--gpu", "leaderboard.gpu", "The GPU that the file names (default: the board's first)");
  }

  int run(Context& context) override {
    const std::string file = output_.value_or("submission.py");
    if (file != "-" && !file.ends_with(".py")) {
      throw UsageError("{} would not be importable; give a name that ends in .py", file);
    }
    const Destination destination =
        no_board_ ? Destination() : destination_of(context.problem(), context.settings().leaderboard);
    const std::vector<Route> routes = gather_champions(context, Ledger(context.runs(), Ledger::Access::read)).routes;
    const std::string text = make_export(context.problem(), context.accuracy(), routes, destination);
    if (check_) {
      for (const std::string& card : board_card_names()) cards_[card] = compile_for_card(context, routes, card);
    }
    if (file == "-") {
      std::fputs(text.c_str(), stdout);
      return 0;
    }
    write_file(file, text);
    if (context.json()) {
      print_json({{"file", file}, {"bytes", text.size()}, {"routes", routes_json(routes)}, {"cards", cards_json()}});
    } else {
      print(fmt::format(
          "{}\n{}Wrote {} ({} KiB). It defines {}.\n", routes_text(routes), cards_text(), file, text.size() / 1024,
          destination.board.empty() ? function_name(context.problem()) + " and custom_kernel" : "custom_kernel"));
    }
    return 0;
  }

 private:
  static Json routes_json(const std::vector<Route>& routes) {
    Json list = Json::array();
    for (const Route& route : routes) {
      list.push_back({{"shape", route.shape ? Json(to_string(*route.shape)) : Json()}, {"origin", route.origin}});
    }
    return list;
  }

  static std::string routes_text(const std::vector<Route>& routes) {
    Table table({"shape", "kernel", "knobs"});
    for (const Route& route : routes) {
      table.add({route.shape ? to_string(*route.shape) : "any other", route.origin, to_string(route.candidate.knobs)});
    }
    return table.text();
  }

  [[nodiscard]] Json cards_json() const {
    Json cards = Json::object();
    for (const auto& [card, routings] : cards_) {
      for (const Routing& routing : routings) cards[card][to_string(routing.shape)] = routing.route->origin;
    }
    return cards;
  }

  [[nodiscard]] std::string cards_text() const {
    if (cards_.empty()) return "";
    std::vector<std::string> headings{"shape"};
    for (const auto& [card, routings] : cards_) headings.push_back(card);
    Table table(headings);
    const std::vector<Routing>& shapes = cards_.begin()->second;
    for (size_t i = 0; i < shapes.size(); ++i) {
      std::vector<std::string> row{to_string(shapes[i].shape)};
      for (const auto& [card, routings] : cards_) row.push_back(routings[i].route->origin);
      table.add(row);
    }
    return table.text() + "\n";
  }

  std::optional<std::string> output_;
  bool check_ = false, no_board_ = false;
  std::map<std::string, std::vector<Routing>> cards_;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace hone::cli
