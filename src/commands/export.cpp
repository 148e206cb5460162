#include "commands/export.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "commands/adopt_attempt.h"
#include "export/export.h"
#include "export/stamp.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

// A run from the wrong folder finds no ledger, and would put the starting kernels in the place of a night's work.
void require_no_loss(Project& project, const ExportRequest& request, const KernelSelection& selection) {
  const bool tuned = request.attempt || selection.bench;
  project.require_replaceable(*request.file, "an export", request.force, [&](const std::string& text) {
    const Authorship author = authorship_of(text);
    if (author == Authorship::foreign || author == Authorship::edited) return false;
    if (tuned || !contains(text, "  # attempt ")) return true;
    throw UsageError(
        "{} holds champions from a ledger, and {} has none to put in their place; name the ledger with --runs, "
        "or replace the file with --force",
        request.file->string(), project.runs().string());
  });
}

}  // namespace

ExportResult export_kernels(Project& project, const ExportRequest& request) {
  const std::unique_ptr<Ledger> ledger = project.read_ledger();
  const auto destination = [&] {
    return request.for_board ? destination_of(project.problem(), project.settings().leaderboard) : Destination();
  };
  if (request.attempt) {
    adopt_attempt(project, *ledger, *request.attempt, false);
    if (destination().board.empty()) adopt_attempt(project, *ledger, *request.attempt, true);
  }
  ledger->adopt_earlier_records(project.problem());
  const Destination target = destination();
  if (target.board.empty()) project.prefer_own_data_accuracy();

  ExportResult result{.accuracy = project.accuracy(),
                      .function = target.board.empty() ? function_name(project.problem()) : ""};
  const std::string card = target.board.empty() ? project.settings().leaderboard.gpu : target.gpu;
  result.selection = select_kernels(project, *ledger, {.card = card, .attempt = request.attempt});
  if (request.file) require_no_loss(project, request, result.selection);
  result.text = make_export(project.problem(), result.accuracy, result.selection.routes, target);
  if (request.check_cards) {
    for (const std::string& name : board_card_names())
      result.cards[name] = compile_for_card(project, result.selection.routes, name);
  }
  if (request.file) write_file(*request.file, result.text);
  return result;
}

std::vector<Routing> compile_for_card(Project& project, const std::vector<Route>& routes, const std::string& card) {
  spdlog::info("Compiling for the {}", card);
  const Problem& problem = project.problem();
  CardCheck check(problem, card, project.runs() / "cache", project.settings().limits);
  std::vector<Routing> routings = check.route(routes, shapes_of(problem.benchmarks));
  for (const Routing& routing : routings) {
    const std::string shape = to_string(routing.shape);
    for (const std::string& reason : routing.passed_over)
      spdlog::warn("at {} the {} passes over {}", shape, card, reason);
    for (const std::string& warning : routing.warnings) spdlog::warn("at {} on the {}: {}", shape, card, warning);
    if (routing.route) continue;
    throw Error("no kernel serves {} on the {}; mend {}, which is meant for every shape and card", shape, card,
                problem.general.file);
  }
  return routings;
}

}  // namespace hone
