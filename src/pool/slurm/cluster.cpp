#include "pool/slurm/cluster.h"

#include <spdlog/spdlog.h>

#include <list>
#include <random>

#include "pool/relay/build_id.h"
#include "pool/relay/relay.h"
#include "pool/slurm/agent.h"
#include "pool/slurm/jobs.h"
#include "pool/slurm/socket.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone::slurm {
namespace {

constexpr size_t kMostCallers = 64;  // that have yet to say who they are
constexpr size_t kGreetingBytes = 1024;
constexpr Seconds kGreetingTime{0.5};  // from its first byte to its last
constexpr Seconds kQuietWait{10};      // before the user is told why nothing happens

std::string make_secret() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

struct Greeting {
  std::string name;
  std::string job;
  int card = 0;
};

// One card of a job.
class Connection : public Endpoint {
 public:
  Connection(Channel channel, const Greeting& greeting, const Setup& setup, Jobs& jobs)
      : link_(std::move(channel), setup.limits.silence),
        card_(link_, setup, greeting.card),
        job_(greeting.job),
        jobs_(jobs) {}

  DeviceInfo device() override { return card_.device(); }

  Reply ask(const Request& request) override {
    Reply reply = card_.ask(request);
    if (!std::exchange(has_served_, true)) jobs_.forgive();
    return reply;
  }

  // A job that is suspended, or cut off, would keep its place in the queue. One whose card fails may have others.
  void report_loss(const std::string& reason) {
    const bool connected = link_.state() == Link::State::open;
    if (has_served_) {
      jobs_.forgive();
    } else if (connected || link_.state() == Link::State::silent) {
      jobs_.count_failure(job_, "was of no use: " + reason);
    }
    connected ? jobs_.expect_change() : jobs_.replace(job_);
  }

 private:
  Link link_;
  RemoteCard card_;
  std::string job_;
  Jobs& jobs_;
  bool has_served_ = false;
};

class Cluster : public WorkerSource {
 public:
  explicit Cluster(const SlurmSettings& settings)
      : settings_(settings),
        listener_(settings.address, settings.port),
        invitation_{settings.address.empty() ? host_name() : settings.address, std::to_string(listener_.port()),
                    make_secret(), make_secret(), settings.gpus},
        jobs_(settings, "hone-" + make_secret().substr(0, 8),
              invitation_.script(settings.program.empty() ? own_executable().string() : settings.program)) {}

  int size() override { return settings_.jobs * std::max(1, settings_.gpus); }

  std::optional<WorkerLease> lend(const Setup& setup) override {
    while (std::optional<Channel> caller = listener_.accept()) {
      callers_.push_back(std::move(*caller));
      if (callers_.size() > kMostCallers + static_cast<size_t>(size())) callers_.pop_front();
    }
    for (auto caller = callers_.begin();
         (caller = std::find_if(caller, callers_.end(), has_input)) != callers_.end();) {
      Channel channel = std::move(*caller);
      caller = callers_.erase(caller);
      if (const std::optional<Greeting> greeting = greet(channel, setup.limits.silence)) {
        ++lent_;
        waiting_since_.reset();
        return WorkerLease{greeting->name, std::make_unique<Connection>(std::move(channel), *greeting, setup, jobs_)};
      }
    }
    if (lent_ == 0) keep_waiting();
    return std::nullopt;
  }

  void take_back(WorkerLease lease, const std::string& reason) override {
    spdlog::warn("lost Slurm {}: {}", lease.name, reason);
    leave_out(std::move(lease), reason);
  }

  void leave_out(WorkerLease lease, const std::string& reason) override {
    --lent_;
    dynamic_cast<Connection&>(*lease.endpoint).report_loss(reason);
  }

 private:
  // Who the caller is, if it is one of this run's jobs.
  std::optional<Greeting> greet(Channel& caller, Seconds silence) const {
    std::optional<Message> hello;
    try {
      hello = caller.receive(kGreetingTime, kGreetingBytes);
    } catch (const TimedOut&) {
      return std::nullopt;
    }
    if (!hello || hello->size() < 3 || hello->front() != invitation_.job_secret) return std::nullopt;
    if (hello->at(1) != build_id()) {
      throw Error("Slurm {} runs hone {}, and this is {}; set slurm.program", hello->at(2), hello->at(1), build_id());
    }
    caller.send({invitation_.orchestrator_secret, fmt::format("{}", silence.count())});
    return Greeting{hello->at(2), hello->at(3), std::stoi(hello->at(4))};
  }

  // With no worker at all, the run stands still: say why, and give up in the end.
  void keep_waiting() {
    if (!waiting_since_) waiting_since_ = Clock::now();
    const Seconds waited = Clock::now() - *waiting_since_;
    const Jobs::Standing standing = jobs_.standing();
    if (waited > kQuietWait && std::exchange(told_, standing.news) != standing.news) {
      spdlog::info("waiting for Slurm: {}", standing.news);
    }
    if (!standing.failing && waited < settings_.patience) return;

    waiting_since_.reset();  // the caller may wait, and ask again
    jobs_.forgive();
    if (standing.failing) throw Error("Slurm {}", standing.news);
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

std::unique_ptr<WorkerSource> open_cluster(const SlurmSettings& settings) {
  return std::make_unique<Cluster>(settings);
}

}  // namespace hone::slurm
