#include "pool/ssh/inspect.h"

#include "pool/ssh/host.h"

namespace hone::ssh {

HostReport inspect_host(const std::string& address, const Settings& settings, bool emulated) {
  Host host(address, settings, emulated);
  HostReport report{host.address().name()};
  std::unique_ptr<Session> session;
  try {
    session = host.connect();
  } catch (const Error& error) {
    report.failure = error.what();
    return report;
  }
  for (int index = 0; index < host.cards(); ++index) {
    HostReport::Card& card = report.cards.emplace_back(HostReport::Card{host.card_name(index)});
    try {
      RemoteCard remote(session->link(), {.emulated = emulated, .limits = settings.limits}, index);
      card.device = host.open(remote);
    } catch (const Error& error) {
      card.failure = error.what();
    }
  }
  try {
    report.python = find_remote_torch(session->link());
  } catch (const Error& error) {
    report.python_failure = fmt::format(
        "{}. Run `ssh {} python3 -m pip install torch`, or export HONE_PYTHON on the first line of the host's "
        "~/.bashrc",
        error.what(), login_words(host.address()));
  }
  return report;
}

}  // namespace hone::ssh
