#include "pool/slurm/agent.h"

#include <algorithm>
#include <atomic>

#include "pool/cards.h"
#include "pool/relay/build_id.h"
#include "pool/relay/relay.h"
#include "pool/slurm/socket.h"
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

ExitStatus serve_card(const Invitation& invitation, size_t index, const std::function<void()>& on_close) {
  const std::string job = environment_variable("SLURM_JOB_ID").value_or("?");
  const std::string name =
      fmt::format("job {} on {}{}", job, host_name(), invitation.gpus > 0 ? ", GPU " + card_name(index) : "");
  std::optional<Link> link;
  try {
    Channel channel = dial(invitation.address, invitation.port);
    channel.send({invitation.job_secret, build_id(), name, job, std::to_string(index)});
    const Message answer = channel.receive(kForever, 1024).value_or(Message());
    if (answer.size() != 2 || answer[0] != invitation.orchestrator_secret) throw Error("no answer");
    link.emplace(std::move(channel), Seconds(std::stod(answer[1])), on_close);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}, for {}:{}: {}\n", name, invitation.address, invitation.port, error.what());
    on_close();
    return kCannotConnect;
  }
  return serve_relay(*link) ? kDone : kCannotWork;
}

}  // namespace

std::string Invitation::script(const std::string& program) const {
  const std::string words = fmt::format("{} {} {} {} {}", address, port, job_secret, orchestrator_secret, gpus);
  return fmt::format("#!/bin/sh\nexport {}={}\nexec {} internal agent\n", kVariable, quoted(words), quoted(program));
}

int serve_agent() {
  const std::optional<Invitation> invitation = read_invitation();
  if (!invitation) return kCannotConnect;
  const int cards = invitation->gpus > 0 ? std::clamp(count_cards(), 1, invitation->gpus) : 1;

  std::atomic<int> connected = cards;
  const auto on_close = [&] {
    if (--connected == 0) request_stop();  // which ends the workers that are still busy
  };
  std::vector<ExitStatus> statuses(static_cast<size_t>(cards));
  parallel_for(statuses.size(), cards, [&](size_t i) { statuses[i] = serve_card(*invitation, i, on_close); });
  return std::ranges::min(statuses);
}

}  // namespace hone::slurm
