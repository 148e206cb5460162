#include "leaderboard/export.h"

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "cli/text_view.h"
#include "support/error.h"

namespace hone::cli {
namespace {

class ExportCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Write the champions as one Python file", "hone export -o submission.py");
    flags.option("-o,--output", output_, "The file (default: submission.py); - prints it");
  }

  int run(Context& context) override {
    const Ledger ledger(context.runs(), Ledger::Access::read);
    const std::optional<Bench> bench = context.latest_bench(ledger, false);
    const std::vector<Route> routes =
        make_routes(context.problem(), context.accuracy(), bench ? ledger.champions(*bench) : std::vector<Champion>());
    const std::string text = make_export(context.problem(), context.accuracy(), routes);
    if (!bench) say("No champion has been timed on a GPU, so the export holds the kernels that come with the problem.");
    if (bench && bench->version != context.problem().version) {
      say("warning: the problem or its headers have changed since these champions were judged; `" +
          context.command_line("run --attempts 0") + "` judges them again");
    }

    const std::string file = output_.value_or("submission.py");
    if (file == "-") {
      std::fputs(text.c_str(), stdout);
      return 0;
    }
    if (!file.ends_with(".py")) throw UsageError("{} would not be importable; give a name that ends in .py", file);
    write_file(file, text);
    report(context, file, text.size(), routes);
    return 0;
  }

 private:
  static void report(const Context& context, const std::string& file, size_t bytes, const std::vector<Route>& routes) {
    Json list = Json::array();
    Table table({"shape", "kernel", "knobs"});
    for (const Route& route : routes) {
      list.push_back({{"shape", route.shape ? Json(to_string(*route.shape)) : Json()}, {"origin", route.origin}});
      table.add({route.shape ? to_string(*route.shape) : "any other", route.origin, to_string(route.candidate.knobs)});
    }
    if (context.json()) return print_json({{"file", file}, {"bytes", bytes}, {"routes", list}});
    print(fmt::format("{}\nWrote {} ({} KiB). It defines custom_kernel.\n", table.text(), file, bytes / 1024));
  }

  std::optional<std::string> output_;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace hone::cli
