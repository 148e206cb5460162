#include "commands/tell.h"

#include <algorithm>

#include "commands/session.h"
#include "problem/candidate_files.h"
#include "search/replies.h"
#include "support/error.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone {
namespace {

struct OpenPrompt {
  Call call;
  Run run;
  Bench bench;
};

OpenPrompt find_open_prompt(const Project& project, CallId id) {
  const std::unique_ptr<Ledger> ledger = project.read_ledger();
  const Exchange exchange = ledger->exchange(id);
  const Run run = ledger->run(exchange.call.run);
  if (exchange.answered) throw UsageError("prompt {} has been answered; `hone ask` gives a new one", number(id));
  if (exchange.is_episode && exchange.from_outside)
    throw UsageError("{0} is an episode; `hone episode step {0} ...` advances it", number(id));
  if (!exchange.from_outside)
    throw UsageError("prompt {} is run {}'s own; `hone ask` gives you one", number(id), number(run.id));
  return {exchange.call, run, ledger->bench(run.bench)};
}

bool is_bare_kernel(const TellRequest& request) {
  const auto is_markup = [](const std::string& line) { return line.starts_with("```") || line.starts_with("<<<<<"); };
  return request.file && request.file->extension() == ".cu" &&
         std::ranges::none_of(split_lines(request.reply), is_markup);
}

// It takes a header from beside the file, else the one that the prompt showed, else the problem's.
Proposal proposal_from_file(const RunContext& context, const Turn& turn, const fs::path& file) {
  const Candidate parent = parent_of(context, turn);
  Problem problem = context.problem;
  for (const auto& [name, text] : parent.headers) problem.headers[name] = text;
  Candidate candidate = read_candidate(file, problem);
  candidate.source = without_secrets(candidate.source);
  return proposal_of(turn, normalize_text(file.filename().string()), parent, candidate);
}

}  // namespace

void require_open_prompt(const Project& project, CallId prompt) { find_open_prompt(project, prompt); }

TellResult tell(Project& project, const TellRequest& request) {
  const OpenPrompt prompt = find_open_prompt(project, request.prompt);
  const Turn& turn = prompt.call.turn;
  const int64_t id = number(request.prompt);
  if (trim(request.reply).empty()) throw UsageError("the reply is empty, so prompt {} is still open", id);
  if (turn.move == Move::advise && is_bare_kernel(request))
    throw UsageError("prompt {} asks for advice in prose, and is still open; `hone try` judges a kernel", id);

  project.inherit(prompt.run.overrides);
  project.adopt(prompt.bench);
  Session session(project);
  session.require_sandbox();
  if (session.bench().id != prompt.bench.id) {
    throw UsageError("since prompt {}, {}; {}ask again", id, describe_change(prompt.bench, session.bench()),
                     prompt.bench.version == session.bench().version ? "tell it where it was asked, or " : "");
  }
  const RunContext context = session.begin("tell");

  const Completion reply{.answer = {.text = without_secrets(request.reply), .usage = {.unpriced_calls = 1}}};
  const std::optional<Proposal> proposal =
      is_bare_kernel(request) ? proposal_from_file(context, turn, *request.file) : proposal_from(context, turn, reply);

  // A winner goes on to every shape, also to those that `ask --shape` has left without a champion.
  AttemptRecorder seed_recorder(context, request.on_seed);
  Seeder seeder(context, seed_recorder, session.seed_plan());
  if (proposal && !proposal->rejection) seeder.seed();

  const std::optional<AttemptId> attempt =
      context.ledger.add_answer(context.run, request.prompt, reply.answer, proposal, context.clock.elapsed());
  if (!attempt) return {turn};
  TellResult result{turn, AttemptRecorder(context).judge(*attempt)};
  seeder.replace_dethroned();
  return result;
}

}  // namespace hone
