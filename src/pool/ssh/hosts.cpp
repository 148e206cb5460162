#include "pool/ssh/hosts.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <deque>
#include <list>

#include "pool/ssh/host.h"
#include "support/parallel.h"
#include "support/text.h"

namespace hone::ssh {
namespace {

constexpr Seconds kFirstRest{60};     // of a card that has failed; it doubles each time
constexpr Seconds kFirstPause{1};     // the same between tries to reconnect
constexpr Seconds kLongestPause{15};  // of those, while no card is working
constexpr Seconds kLongestRest{1800};
constexpr Seconds kLongestOutage{3600};  // that a run waits out

// One card of a host. While it is lent, all but `lent` belongs to its endpoint.
struct Slot {
  Host& host;
  int index = 0;
  bool lent = false;
  bool left_out = false;
  std::unique_ptr<Session> session;
  Sharing sharing = Sharing::allowed;

  // Since it last answered a request.
  int failures = 0;
  std::string reason;
  Clock::time_point first_failure, last_failure;
  bool disconnected = false;  // the last was the loss of a host that had been reached
};

class HostCard : public Endpoint {
 public:
  HostCard(Slot& slot, Setup setup) : slot_(slot), setup_(std::move(setup)) { slot_.disconnected = false; }

  DeviceInfo device() override {
    return noting_loss([&] {
      if (!slot_.session) slot_.session = slot_.host.connect(slot_.sharing);
      if (!card_) card_.emplace(slot_.session->link(), setup_, slot_.index);
      return slot_.host.open(*card_);
    });
  }

  Reply ask(const Request& request) override {
    device();
    Reply reply = noting_loss([&] { return card_.value().ask(request); });
    if (std::exchange(slot_.failures, 0) > 0) spdlog::info("{} works again", slot_.host.card_name(slot_.index));
    return reply;
  }

 private:
  template <typename Work>
  std::invoke_result_t<Work> noting_loss(const Work& work) {
    try {
      return work();
    } catch (const ConnectionLost& loss) {
      slot_.disconnected = slot_.host.was_reached();
      // It may be the user's shared connection that has stalled, and then it would stall the next one too.
      const bool stalled = slot_.session ? slot_.session->link().state() == Link::State::silent
                                         : dynamic_cast<const NoAnswer*>(&loss) != nullptr;
      slot_.sharing = stalled ? Sharing::refused : Sharing::allowed;
      throw;
    }
  }

  Slot& slot_;
  Setup setup_;
  std::optional<RemoteCard> card_;
};

class Hosts : public WorkerSource {
 public:
  Hosts(const Settings& settings, bool emulated) {
    std::vector<Slot*> firsts;
    for (const std::string& address : settings.workers) {
      firsts.push_back(&slots_.emplace_back(Slot{hosts_.emplace_back(address, settings, emulated)}));
    }
    parallel_for(firsts.size(), static_cast<int>(firsts.size()), [&](size_t i) {
      try {
        firsts[i]->session = firsts[i]->host.connect();
      } catch (const Error& error) {
        note_failure(*firsts[i], error.what());
      }
    });
    throw_if_stopped();
    throw_if_hopeless();
    for (const Slot& slot : slots_) {
      if (slot.failures > 0) spdlog::warn("{} is set aside: {}", name_of(slot), slot.reason);
    }
  }

  int size() override {
    add_counted_cards();
    return static_cast<int>(slots_.size());
  }

  std::optional<WorkerLease> lend(const Setup& setup) override {
    add_counted_cards();
    throw_if_hopeless();
    const bool stands_still = std::ranges::none_of(slots_, &Slot::lent);
    Slot* best = nullptr;
    for (Slot& slot : slots_) {
      if (slot.lent || slot.left_out || Clock::now() < slot.last_failure + rest_of(slot, stands_still)) continue;
      if (best == nullptr || slot.failures < best->failures) best = &slot;
    }
    if (best == nullptr) return std::nullopt;
    best->lent = true;
    WorkerLease lease{name_of(*best), std::make_unique<HostCard>(*best, setup)};
    borrowers_[lease.endpoint.get()] = best;
    return lease;
  }

  void take_back(WorkerLease lease, const std::string& reason) override {
    Slot& slot = release(std::move(lease));
    const bool is_news = slot.failures == 0 || slot.reason != reason;
    note_failure(slot, reason);
    if (is_news && slot.disconnected) spdlog::warn("{}: {}; reconnecting", name_of(slot), reason);
    if (is_news && !slot.disconnected && size() > 1) spdlog::warn("{} is set aside: {}", name_of(slot), reason);
  }

  void leave_out(WorkerLease lease, const std::string& reason) override {
    Slot& slot = release(std::move(lease));
    note_failure(slot, reason);
    slot.left_out = true;
  }

 private:
  static std::string name_of(const Slot& slot) { return slot.host.card_name(slot.index); }

  static void note_failure(Slot& slot, const std::string& reason) {
    slot.last_failure = Clock::now();
    if (slot.failures++ == 0) slot.first_failure = slot.last_failure;
    slot.reason = reason;
  }

  // A try to reconnect holds up a request, so while other cards work, the tries thin out.
  static Seconds rest_of(const Slot& slot, bool stands_still) {
    if (slot.failures == 0) return Seconds(0);
    const double growth = 1 << std::min(slot.failures - 1, 16);
    if (!slot.disconnected) return std::min(kFirstRest * growth, kLongestRest);
    return std::min(kFirstPause * (growth - 1), stands_still ? kLongestPause : kLongestRest);
  }

  Slot& release(WorkerLease lease) {
    Slot& slot = *borrowers_.extract(lease.endpoint.get()).mapped();
    lease.endpoint.reset();
    slot.session.reset();
    slot.lent = false;
    return slot;
  }

  // A host that was down at the start has its cards counted once it is reached.
  void add_counted_cards() {
    for (auto slot = slots_.begin(); slot != slots_.end(); ++slot) {
      const auto next = std::next(slot);
      const bool is_last = next == slots_.end() || &next->host != &slot->host;
      if (is_last && slot->index + 1 < slot->host.cards()) slots_.insert(next, Slot{slot->host, slot->index + 1});
    }
  }

  void throw_if_hopeless() {
    const auto may_work = [](const Slot& slot) {
      return slot.lent || slot.failures == 0 ||
             (slot.disconnected && slot.last_failure - slot.first_failure < kLongestOutage);
    };
    if (std::ranges::any_of(slots_, may_work)) return;
    std::vector<std::string> reasons;
    for (Slot& slot : slots_) {
      reasons.push_back(name_of(slot) + ": " + slot.reason);
      if (!slot.left_out) slot.failures = 0;  // the caller may wait, and ask again
    }
    throw Error("{}", join(reasons, "\n"));
  }

  std::deque<Host> hosts_;
  std::list<Slot> slots_;  // by host, and then by card
  std::map<const Endpoint*, Slot*> borrowers_;
};

}  // namespace

std::unique_ptr<WorkerSource> open_hosts(const Settings& settings, bool emulated) {
  return std::make_unique<Hosts>(settings, emulated);
}

}  // namespace hone::ssh
