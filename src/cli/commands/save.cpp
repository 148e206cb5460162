#include "commands/save.h"
#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "support/text.h"

namespace hone::cli {
namespace {

class SaveCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Write a winner into its problem's folder, as files that you can read and keep",
                   "hone save --shape 640x512 --name fast");
    flags.option("id", id_, "An attempt's number (default: the champion)");
    flags.option("--shape", request_.shape, "Which shape's champion");
    flags.option("--name", request_.name, "The kernel's name, without .cu (default: attempt_ID)");
  }

  int run(Context& context) override {
    if (id_) request_.attempt = AttemptId{parse_id(*id_)};
    const SaveResult result = save(context, request_);
    const std::vector<std::string> files(result.files.begin(), result.files.end());
    std::vector<std::string> shapes;
    for (const Shape& shape : result.listed) shapes.push_back(to_string(shape));
    if (context.json()) {
      print_json({{"id", number(result.attempt)}, {"files", files}, {"champion_of", shapes}});
    } else {
      print(fmt::format("Wrote attempt {} as {}\n", number(result.attempt), join(files, ", ")));
      if (!shapes.empty()) print(fmt::format("champions.yaml lists it for {}\n", join(shapes, ", ")));
    }
    return 0;
  }

 private:
  SaveRequest request_;
  std::optional<std::string> id_;
};

}  // namespace

std::unique_ptr<Command> save_command() { return std::make_unique<SaveCommand>(); }

}  // namespace hone::cli
