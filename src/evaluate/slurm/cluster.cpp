#include "evaluate/slurm/cluster.h"

#include <spdlog/spdlog.h>

#include <list>
#include <random>

#include "evaluate/slurm/agent.h"
#include "evaluate/slurm/jobs.h"
#include "evaluate/slurm/socket.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone::slurm {
namespace {

constexpr int kMostFailures = 3;
constexpr size_t kMostCallers = 64;  // that have yet to say who they are
constexpr size_t kGreetingBytes = 1024;
constexpr Seconds kGreetingTime{0.5};  // from its first byte to its last
constexpr Seconds kQuietWait{10};      // before the user is told why nothing happens

std::string make_secret() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

// One card of a job. The job holds its workers to their deadlines, so a slow network is never a candidate's fault.
class Connection : public Endpoint {
 public:
  Connection(Channel channel, Setup setup, Jobs& jobs)
      : channel_(std::move(channel)), setup_(std::move(setup)), jobs_(jobs) {}

  DeviceInfo device() override {
    if (device_) return *device_;
    const Reply reply = exchange(encode(setup_));
    if (reply.failure) throw Error("{}", reply.failure->detail);
    jobs_.forgive();
    return *(device_ = reply.device);
  }

  Reply ask(const Request& request) override { return exchange(encode(request)); }

 private:
  Reply exchange(const Message& message) {
    // It closes unless it is put back, so an interrupted request cannot leave its reply for the next.
    std::optional<Channel> channel = std::exchange(channel_, std::nullopt);
    std::optional<Message> reply = channel && channel->send(message) ? channel->receive() : std::nullopt;
    if (!reply) throw Error("its connection has closed");
    channel_ = std::move(channel);
    return decode_reply(std::move(*reply));
  }

  std::optional<Channel> channel_;
  Setup setup_;
  Jobs& jobs_;
  std::optional<DeviceInfo> device_;
};

class Cluster : public Site {
 public:
  explicit Cluster(const SlurmSettings& settings)
      : settings_(settings),
        listener_(settings.address, settings.port),
        invitation_{settings.address.empty() ? host_name() : settings.address, std::to_string(listener_.port()),
                    make_secret(), make_secret(), settings.gpus},
        jobs_(settings, "hone-" + make_secret().substr(0, 8),
              invitation_.script(settings.program.empty() ? own_executable().string() : settings.program)) {}

  int size() override { return settings_.jobs * std::max(1, settings_.gpus); }

  std::optional<Seat> lend(const Setup& setup) override {
    while (std::optional<Channel> caller = listener_.accept()) {
      callers_.push_back(std::move(*caller));
      if (callers_.size() > kMostCallers + static_cast<size_t>(size())) callers_.pop_front();
    }
    for (auto caller = callers_.begin();
         (caller = std::find_if(caller, callers_.end(), has_input)) != callers_.end();) {
      Channel channel = std::move(*caller);
      caller = callers_.erase(caller);
      if (const std::optional<std::string> name = greet(channel)) {
        ++lent_;
        waiting_since_.reset();
        return Seat{*name, std::make_unique<Connection>(std::move(channel), setup, jobs_)};
      }
    }
    if (lent_ == 0) keep_waiting();
    return std::nullopt;
  }

  void take_back(Seat seat, const std::string& reason) override {
    spdlog::warn("lost Slurm {}: {}", seat.name, reason);
    --lent_;
    jobs_.expect_change();
  }

 private:
  // The caller's name, if it is one of this run's jobs.
  std::optional<std::string> greet(Channel& caller) const {
    std::optional<Message> hello;
    try {
      hello = caller.receive(kGreetingTime, kGreetingBytes);
    } catch (const TimedOut&) {
      return std::nullopt;
    }
    if (!hello || hello->size() != 3 || hello->front() != invitation_.job_secret) return std::nullopt;
    if (hello->at(1) != version()) {
      throw Error("Slurm {} runs hone {}, and this is {}; set slurm.program", hello->at(2), hello->at(1), version());
    }
    caller.send({invitation_.orchestrator_secret});
    return hello->at(2);
  }

  // With no seat at all, the run stands still: say why, and give up in the end.
  void keep_waiting() {
    if (!waiting_since_) waiting_since_ = Clock::now();
    const Seconds waited = Clock::now() - *waiting_since_;
    const Jobs::Standing standing = jobs_.standing();
    if (waited > kQuietWait && std::exchange(told_, standing.news) != standing.news) {
      spdlog::info("waiting for Slurm: {}", standing.news);
    }
    if (standing.failures < kMostFailures && waited < settings_.patience) return;

    waiting_since_.reset();  // the caller may wait, and ask again
    jobs_.forgive();
    if (standing.failures >= kMostFailures) throw Error("Slurm {}", standing.news);
    throw Error("no Slurm job has started within {} (slurm.patience_hours): {}", format_duration(settings_.patience),
                standing.news);
  }

  SlurmSettings settings_;
  Listener listener_;
  Invitation invitation_;
  Jobs jobs_;
  std::list<Channel> callers_;
  int lent_ = 0;
  std::optional<Clock::time_point> waiting_since_;
  std::string told_;
};

}  // namespace

std::unique_ptr<Site> open_cluster(const SlurmSettings& settings) { return std::make_unique<Cluster>(settings); }

}  // namespace hone::slurm
