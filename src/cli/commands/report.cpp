#include <fmt/format.h>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "support/error.h"
#include "web/page.h"

namespace hone::cli {
namespace {

class ReportCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Write the dashboard as one HTML file", "hone report -o night.html");
    flags.option("-o,--output", output_, "The file (default: report.html)");
    flags.flag("--force", force_, "Replace the file even if it is no report");
    flags.option("--last", last_, "Hold this many of the latest attempts, besides the promoted ones (default: 3000)");
  }

  int run(Context& context) override {
    const std::string file = output_.value_or("report.html");
    const std::unique_ptr<Ledger> ledger = context.read_ledger();
    context.require_replaceable(file, "a report", force_, [&](const std::string& text) {
      if (!web::is_report(text) || !ledger->bench_ids().empty()) return web::is_report(text);
      throw UsageError(
          "{} has no attempts to put in the place of those in {}; name the ledger with --runs, or add --force",
          context.runs().string(), file);
    });
    const int64_t count = parse_count(last_.value_or("3000"), "--last");
    const std::string html = web::report(*ledger, "hone {}", count);
    write_file(file, html);
    if (context.json()) {
      print_json({{"file", file}, {"bytes", html.size()}});
    } else {
      print(fmt::format("Wrote {} ({:.1f} MB). It holds sources, prompts and replies.\n", file,
                        static_cast<double>(html.size()) / 1e6));
    }
    return 0;
  }

 private:
  std::optional<std::string> output_;
  std::optional<std::string> last_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace hone::cli
