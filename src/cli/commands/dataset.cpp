#include "commands/dataset.h"

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"

namespace hone::cli {
namespace {

class DatasetCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Write prompts, replies and verified rewards as JSON Lines", "hone dataset -o qr.jsonl");
    flags.option("-o,--output", output_, "The file to write (default: standard output)");
    flags.flag("--force", force_, "Replace the file even if it is not one of hone's datasets");
  }

  int run(Context& context) override {
    const int64_t count = write_dataset(context, {output_, force_, print}).samples;
    say(fmt::format("{} samples of {}", count, context.problem().name));
    if (output_ && context.json()) print_json({{"file", *output_}, {"samples", count}});
    return 0;
  }

 private:
  std::optional<std::string> output_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> dataset_command() { return std::make_unique<DatasetCommand>(); }

}  // namespace hone::cli
