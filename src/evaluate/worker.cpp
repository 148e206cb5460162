#include "evaluate/worker.h"

#include <spdlog/spdlog.h>

#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr Seconds kHousekeeping{120};  // starting the driver, loading cuBLAS, generating and checking
constexpr size_t kOutputLimit = 8 << 10;
constexpr int kStarts = 3;

Failure attribute(Failure failure, const Announcement& running) {
  if (!running.what.empty()) failure.detail = running.what + ": " + failure.detail;
  if (running.party == Party::challenger) return failure;
  const char* who = running.party == Party::champion ? "the champion failed on " : "hone failed while ";
  return {Outcome::inconclusive, (running.what.empty() ? "" : who) + failure.detail, failure.log, failure.transient};
}

// Where the time of one request goes, for the debug log.
class Timesheet {
 public:
  void charge(const Announcement& ended) {
    const std::string task = ended.party == Party::hone ? ended.what.substr(0, ended.what.find(' ')) : "";
    constexpr std::array kParties{"hone", "challenger", "champion", "waiting"};
    const Clock::time_point now = Clock::now();
    times_[task.empty() ? kParties.at(static_cast<size_t>(ended.party)) : task] += now - std::exchange(mark_, now);
  }

  ~Timesheet() {
    std::string line;
    for (const auto& [task, time] : times_) line += fmt::format(", {} {:.0f}", task, time.count() * 1e3);
    spdlog::debug("worker ms{}", line);
  }

 private:
  Clock::time_point mark_ = Clock::now();
  std::map<std::string, Seconds> times_;
};

}  // namespace

Worker::Worker(Setup setup, std::vector<std::string> wrapper, const std::optional<std::string>& card)
    : setup_(std::move(setup)), command_(std::move(wrapper)) {
  if (card) environment_["CUDA_VISIBLE_DEVICES"] = *card;
  std::ranges::copy(internal_command("worker"), std::back_inserter(command_));
}

DeviceInfo Worker::device() {
  const std::lock_guard lock(mutex_);
  if (!device_) start();
  return *device_;
}

Reply Worker::ask(const Request& request) {
  const std::lock_guard lock(mutex_);
  throw_if_stopped();
  if (!process_) start();
  return exchange(encode(request));
}

void Worker::start() {
  Reply reply;
  for (int tries = 0; tries < kStarts; ++tries) {
    process_ = std::make_unique<Child>(command_, environment_);
    reply = exchange(encode(setup_));
    if (!reply.failure || !reply.failure->transient) break;
  }
  if (reply.failure) throw Error("{}", reply.failure->detail);
  if (!device_) device_ = reply.device;
  setup_.measure_ceilings = false;
}

Reply Worker::exchange(const Message& message) {
  std::unique_ptr<Child> process = std::move(process_);  // and so it dies unless it is put back
  Announcement running;
  Reply reply;
  Timesheet timesheet;
  try {
    process->channel().send(message, kHousekeeping);
    Seconds patience = kHousekeeping;
    std::optional<Message> received;
    while ((received = process->channel().receive(patience))) {
      reply = decode_reply(std::move(*received));
      timesheet.charge(running);
      if (!reply.announcement) break;
      running = *reply.announcement;
      patience = running.party == Party::hone ? std::max(kHousekeeping, setup_.limits.run) : setup_.limits.run;
      if (running.party == Party::waiting) patience = kForever;
    }
    // A candidate has no host code in the worker, so this is the machine's doing.
    if (!received)
      reply.failure = {Outcome::inconclusive, fmt::format("the worker died ({})", process->end()), "", true};
  } catch (const TimedOut&) {
    reply.failure = {Outcome::timeout,
                     fmt::format("no end after {:g} s (limits.run_seconds)", setup_.limits.run.count())};
  }

  const std::string output = process->take_output();
  if (reply.failure) {
    reply.failure = attribute(*reply.failure, running);
    reply.failure->log += clip(output, kOutputLimit);
  }
  // A fault poisons the CUDA context, so the worker is replaced.
  const bool healthy =
      !reply.failure || reply.failure->outcome == Outcome::wrong || reply.failure->outcome == Outcome::bad_plan;
  if (healthy) process_ = std::move(process);
  return reply;
}

const Reply& require_success(const Reply& reply) {
  if (reply.failure) throw Fault(reply.failure->outcome, reply.failure->detail, reply.failure->log);
  return reply;  // NOLINT(bugprone-return-const-ref-from-parameter): callers copy what they need
}

}  // namespace hone
