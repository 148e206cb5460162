#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "support/error.h"
#include "support/text.h"
#include "web/server.h"

namespace hone::cli {
namespace {

class ServeCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Show the ledger in a browser, and follow a live run", "hone serve --port 8642");
    flags.option("--port", port_, "The port (default: 8642); 0 takes any");
    flags.option("--host", host_, "Listen on this address instead of loopback. There is no login");
  }

  int run(Context& context) override {
    const int64_t port = parse_integer(port_.value_or("8642")).value_or(-1);
    if (port < 0 || port > 65535) throw UsageError("--port takes a number from 0 to 65535");
    if (host_ && host_->empty()) throw UsageError("--host takes an address, such as 0.0.0.0");
    const web::Listen where{host_.value_or("127.0.0.1"), static_cast<int>(port)};
    const Ledger readable(context.runs(), Ledger::Access::read);  // or it throws
    web::serve(context.runs(), where, context.command_line("{}", false), [&](int bound) {
      const std::string url =
          fmt::format("http://{}:{}/", contains(where.host, ":") ? "[" + where.host + "]" : where.host, bound);
      if (host_) say("warning: whoever can reach this address can read every prompt and kernel");
      if (context.json()) print_json({{"url", url}});
      if (!context.json()) print(url + "\n");
      std::fflush(stdout);
    });
    return 0;
  }

 private:
  std::optional<std::string> port_;
  std::optional<std::string> host_;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace hone::cli
