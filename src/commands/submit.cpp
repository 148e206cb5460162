#include "commands/submit.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>

#include "board/submitter.h"
#include "commands/export.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

std::vector<std::string> obstacles_to(const Problem& problem, const Destination& destination) {
  std::vector<std::string> obstacles;
  const Board own = problem.board.value_or(Board());
  if (lowercase(own.name) == destination.board && !own.closes.empty() &&
      own.closes < fmt::format("{:%F}", fmt::gmtime(std::time(nullptr)))) {
    obstacles.push_back(fmt::format("the board {} closed on {}", own.name, own.closes));
  }
  try {
    const Popcorn installed;
  } catch (const UsageError& error) {
    obstacles.emplace_back(error.what());
  }
  return obstacles;
}

}  // namespace

SubmitResult submit(Project& project, const SubmitRequest& request) {
  const std::vector<std::string> modes{"test", "benchmark", "leaderboard"};
  if (std::ranges::count(modes, request.mode) == 0)
    throw UsageError(R"(unknown mode "{}" ({}))", request.mode, suggest(request.mode, modes));
  const Problem& problem = project.problem();
  const LeaderboardSettings& settings = project.settings().leaderboard;
  const Destination destination = destination_of(problem, settings);
  const KernelSelection selection =
      select_kernels(project, *project.open_ledger(Ledger::Access::read), {.card = destination.gpu});
  SubmissionFile file = make_submission_file(problem, project.accuracy(), selection.routes, destination, request.mode);
  const auto check = [&] {
    if (request.confirm) request.confirm(selection, destination);
    compile_for_card(project, selection.routes, destination.gpu);
  };
  if (request.dry_run) {
    check();
    const fs::path path = project.runs() / "submissions/dry_run.py";
    write_file(path, file.text);
    return {file.submission, path, file.text.size(), obstacles_to(problem, destination)};
  }

  const std::unique_ptr<Ledger> ledger = project.open_ledger(Ledger::Access::write);
  Submitter submitter(*ledger, problem, settings, project.runs());
  check();
  file.submission.purpose = "user";
  if (selection.bench) {
    file.submission.bench = selection.bench->id;
    file.submission.local_score = score(*selection.bench, ledger->champions(*selection.bench));
  }
  const FileLock lock = submitter.lock();
  const Submission sent = submitter.send(file);
  return {sent, project.runs() / "submissions" / sent.file_name, file.text.size()};
}

std::vector<Submission> list_submissions(Project& project) {
  return project.read_ledger()->submissions(project.problem().name);
}

}  // namespace hone
