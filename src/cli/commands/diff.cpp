#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "commands/show.h"

namespace hone::cli {
namespace {

Json diff_json(const DiffResult& result) {
  Json knobs = Json::object();
  for (const auto& [name, before, after] : result.knobs)
    knobs[name] = Json::array({json_or_null(before, std::identity()), json_or_null(after, std::identity())});
  return {{"a", number(result.before)},
          {"b", number(result.after)},
          {"knobs", knobs},
          {"diff", result.main_hunks},
          {"headers", result.header_hunks}};
}

std::string diff_text(const DiffResult& result) {
  const auto value = [](const std::optional<int64_t>& knob) { return knob ? std::to_string(*knob) : "none"; };
  const auto file = [&](const std::string& ending, const std::string& hunks) {
    return hunks.empty() ? ""
                         : fmt::format("--- attempt-{1}{0}\n+++ attempt-{2}{0}\n{3}", ending, number(result.before),
                                       number(result.after), hunks);
  };
  std::string knobs, files = file(".cu", result.main_hunks);
  for (const auto& [name, before, after] : result.knobs)
    knobs += fmt::format("knob {}: {} -> {}\n", name, value(before), value(after));
  for (const auto& [name, hunks] : result.header_hunks) files += file("/" + name, hunks);
  return knobs + (files.empty() ? "The sources are the same.\n" : files);
}

class DiffCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Compare the files and knobs of two attempts, or of one and its parent", "hone diff 3 12");
    flags.required("a", first_, "An attempt's number");
    flags.option("b", second_, "Another's");
  }

  int run(Context& context) override {
    const AttemptId first{parse_id(first_)};
    const DiffResult result =
        diff(context, second_ ? DiffRequest{first, AttemptId{parse_id(*second_)}} : DiffRequest{{}, first});
    context.json() ? print_json(diff_json(result)) : print(diff_text(result));
    return 0;
  }

 private:
  std::string first_;
  std::optional<std::string> second_;
};

}  // namespace

std::unique_ptr<Command> diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace hone::cli
