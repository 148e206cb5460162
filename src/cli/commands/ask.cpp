#include <algorithm>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "search/researcher.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

class AskCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Print the prompt that a run would send next", "hone ask --shape 640x512 > prompt.md");
    flags.option("--shape", shape_, "Ask about this benchmark shape");
    flags.option("--as", name_, "Who answers, for `hone stats` (default: outside)");
    flags.setting("--seed", "seed", "Makes the choice of shape and move repeatable");
  }

  int run(Context& context) override {
    const std::optional<Shape> shape = shape_ ? std::optional(context.shape(*shape_)) : std::nullopt;
    Session session(context);
    if (shape) require_benchmark(session.bench, *shape);
    Referee referee = session.begin("ask", context.settings());
    Researcher researcher(referee, context.problem(), context.settings().search);
    referee.seed(session.kernels, session.evaluator->lanes(), shape);
    Call call = researcher.draft(shape);
    call.model = normalize_text(name_.value_or("outside"));
    const int64_t id = number(session.ledger.add_call(call));

    const std::string prompt = call.prompt.system + "\n" + call.prompt.user;
    if (context.json()) {
      print_json({{"id", id},
                  {"shape", to_string(call.turn.shape)},
                  {"move", to_string(call.turn.move)},
                  {"parent", number(call.turn.parent)},
                  {"system", call.prompt.system},
                  {"user", call.prompt.user},
                  {"prompt", prompt}});
    } else {
      print(prompt);
      say(fmt::format("Prompt {}. Save the reply, then: {}", id,
                      context.command_line(fmt::format("tell {} FILE", id))));
    }
    return 0;
  }

 private:
  static void require_benchmark(const Bench& bench, const Shape& shape) {
    if (std::ranges::count(bench.shapes, shape, &BenchShape::shape) > 0) return;
    std::vector<std::string> known;
    for (const BenchShape& entry : bench.shapes) known.push_back(to_string(entry.shape));
    throw UsageError("{} is not timed on {}; these are: {}", to_string(shape), bench.device, join(known, ", "));
  }

  std::optional<std::string> shape_;
  std::optional<std::string> name_;
};

}  // namespace

std::unique_ptr<Command> ask_command() { return std::make_unique<AskCommand>(); }

}  // namespace hone::cli
