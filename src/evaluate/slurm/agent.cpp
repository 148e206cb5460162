#include "evaluate/slurm/agent.h"

#include <algorithm>

#include "evaluate/cards.h"
#include "evaluate/slurm/socket.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone::slurm {
namespace {

constexpr const char* kVariable = "HONE_INVITATION";

std::string quoted(const std::string& word) { return "'" + replace_all(word, "'", R"('\'')") + "'"; }

std::optional<Invitation> read_invitation() {
  const std::vector<std::string> words = split(environment_variable(kVariable).value_or(""), ' ');
  if (words.size() != 5) return std::nullopt;
  return Invitation{words[0], words[1], words[2], words[3], static_cast<int>(parse_integer(words[4]).value_or(0))};
}

Channel call(const Invitation& invitation, const std::string& name) {
  Channel orchestrator = dial(invitation.address, invitation.port);
  orchestrator.send({invitation.job_secret, version(), name});
  if (orchestrator.receive(kForever, 1024) != Message{invitation.orchestrator_secret}) throw Error("no answer");
  return orchestrator;
}

void relay(Channel& orchestrator, const std::string& card) {
  std::optional<Message> message = orchestrator.receive();
  if (!message) return;
  const std::unique_ptr<Endpoint> workers = open_card(decode_setup(*message), card);
  orchestrator.send(encode(Reply{.device = workers->device()}));
  while ((message = orchestrator.receive())) {
    orchestrator.send(encode(workers->ask(decode_request(std::move(*message)))));
  }
}

ExitStatus serve_card(const Invitation& invitation, const std::string& card) {
  const std::string name = fmt::format("job {} on {}{}", environment_variable("SLURM_JOB_ID").value_or("?"),
                                       host_name(), invitation.gpus > 0 ? ", GPU " + card : "");
  std::optional<Channel> orchestrator;
  try {
    orchestrator = call(invitation, name);
    relay(*orchestrator, card);
    return kDone;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}, for {}:{}: {}\n", name, invitation.address, invitation.port, error.what());
    if (!orchestrator) return kCannotConnect;
    orchestrator->send(encode(Reply{.failure = Failure{Outcome::inconclusive, error.what(), "", true}}));
    return kCannotWork;
  }
}

}  // namespace

std::string Invitation::script(const std::string& program) const {
  const std::string words = fmt::format("{} {} {} {} {}", address, port, job_secret, orchestrator_secret, gpus);
  return fmt::format("#!/bin/sh\nexport {}={}\nexec {} internal agent\n", kVariable, quoted(words), quoted(program));
}

int serve_agent() {
  const std::optional<Invitation> invitation = read_invitation();
  if (!invitation) return kCannotConnect;
  std::vector<std::string> cards = invitation->gpus > 0 ? visible_cards() : std::vector<std::string>{""};
  cards.resize(std::min(cards.size(), static_cast<size_t>(std::max(1, invitation->gpus))));

  std::vector<ExitStatus> statuses(cards.size());
  parallel_for(cards.size(), static_cast<int>(cards.size()),
               [&](size_t i) { statuses[i] = serve_card(*invitation, cards[i]); });
  return std::ranges::min(statuses);
}

}  // namespace hone::slurm
