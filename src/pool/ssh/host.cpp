#include "pool/ssh/host.h"

namespace hone::ssh {

Host::Host(const std::string& address, const Settings& settings, bool emulated)
    : address_(parse_ssh_host(address)),
      silence_(settings.limits.silence),
      emulated_(emulated),
      needs_sandbox_(emulated && !settings.allow_unsandboxed) {}

std::unique_ptr<Session> Host::connect(Sharing sharing) {
  auto session = std::make_unique<Session>(address_, silence_, sharing);
  if (was_reached()) return session;
  const RemoteMachine machine = describe_machine(session->link(), emulated_);
  if (needs_sandbox_ && !machine.has_sandbox) {
    throw Error(
        "its kernel lacks Landlock (Linux 5.13) or seccomp, so emulating there needs `allow_unsandboxed: true`");
  }
  cards_ = machine.cards;
  return session;
}

DeviceInfo Host::open(RemoteCard& card) const {
  try {
    return card.device();
  } catch (const ConnectionLost&) {
    throw;
  } catch (const Error& error) {
    if (emulated_ || cards_ > 0) throw;
    throw Error("it has no GPU that works ({}); check `ssh {} nvidia-smi`, or use `--evaluator emulator`", error.what(),
                login_words(address_));
  }
}

std::string Host::card_name(int index) const {
  return cards() == 1 ? address_.name() : fmt::format("{}, GPU {}", address_.name(), index);
}

}  // namespace hone::ssh
