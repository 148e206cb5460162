#pragma once

#include <atomic>
#include <memory>

#include "core/settings.h"
#include "pool/relay/relay.h"
#include "pool/ssh/session.h"

namespace hone::ssh {

// One entry of `workers`, and what has been learnt of it. Several threads may connect at once.
class Host {
 public:
  Host(const std::string& address, const Settings& settings, bool emulated);

  // Throws as a Session does, and Error if the host may not emulate.
  std::unique_ptr<Session> connect(Sharing sharing = Sharing::allowed);

  // Opens a card. Throws Error, with what to do, if the host has none that works.
  DeviceInfo open(RemoteCard& card) const;

  [[nodiscard]] const SshHost& address() const { return address_; }
  [[nodiscard]] bool was_reached() const { return cards_ >= 0; }

  // At least one, so that its worker can say what is wrong.
  [[nodiscard]] int cards() const { return std::max(1, cards_.load()); }
  [[nodiscard]] std::string card_name(int index) const;

 private:
  SshHost address_;
  Seconds silence_;
  bool emulated_;
  bool needs_sandbox_;
  std::atomic<int> cards_ = -1;
};

}  // namespace hone::ssh
