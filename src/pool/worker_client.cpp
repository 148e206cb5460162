#include "pool/worker_client.h"

#include <spdlog/spdlog.h>

#include <map>
#include <utility>

#include "core/no_gpu_error.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr Seconds kHousekeeping{120};  // starting the driver, loading cuBLAS, generating and checking
constexpr size_t kOutputLimit = 8 << 10;
constexpr int kStarts = 3;

// Blames whoever was running.
Failure attribute(Failure failure, const Announcement& running) {
  failure.party = running.party;
  if (!running.what.empty()) failure.detail = running.what + ": " + failure.detail;
  if (running.party == Party::challenger || running.party == Party::champion) return failure;
  failure.outcome = Outcome::inconclusive;
  if (!running.what.empty()) failure.detail = "hone failed while " + failure.detail;
  return failure;
}

Failure overdue(const Announcement& running, Seconds patience) {
  const std::string calls = running.calls > 1 ? fmt::format(" for each of {} calls", running.calls) : "";
  return {.outcome = Outcome::timeout,
          .detail = fmt::format("no end after {:g} s (limits.run_seconds{})", patience.count(), calls),
          .cause = Cause::run_limit};
}

// Whose code took the time of one request, for the debug log.
class TimeByParty {
 public:
  // Adds the time since the last call.
  void add(Party party) {
    const Clock::time_point now = Clock::now();
    milliseconds_[party] += Seconds(now - std::exchange(mark_, now)).count() * 1e3;
  }

  Seconds on_device() {
    return Seconds(1e-3) *
           (milliseconds_[Party::hone] + milliseconds_[Party::challenger] + milliseconds_[Party::champion]);
  }

  void log() {
    spdlog::debug("worker ms: hone {:.0f}, challenger {:.0f}, champion {:.0f}, waiting {:.0f}",
                  milliseconds_[Party::hone], milliseconds_[Party::challenger], milliseconds_[Party::champion],
                  milliseconds_[Party::waiting]);
  }

 private:
  Clock::time_point mark_ = Clock::now();
  std::map<Party, double> milliseconds_;
};

}  // namespace

Seconds patience_for(const Announcement& running, const Limits& limits) {
  if (running.party == Party::waiting) return kForever;
  const Seconds calls = limits.run * static_cast<double>(running.calls);
  return running.party == Party::hone ? std::max(kHousekeeping, calls) : calls;
}

WorkerClient::WorkerClient(Setup setup, std::vector<std::string> wrapper, const std::optional<std::string>& card)
    : setup_(std::move(setup)), command_(std::move(wrapper)) {
  if (card) environment_["CUDA_VISIBLE_DEVICES"] = *card;
  std::ranges::copy(internal_command("worker"), std::back_inserter(command_));
}

DeviceInfo WorkerClient::device() {
  const std::lock_guard lock(mutex_);
  if (!device_) start();
  return *device_;
}

Reply WorkerClient::ask(const Request& request) {
  const std::lock_guard lock(mutex_);
  throw_if_stopped();
  if (!process_) start();
  return exchange(encode(request));
}

void WorkerClient::start() {
  Reply reply;
  for (int tries = 0; tries < kStarts; ++tries) {
    process_ = std::make_unique<Child>(command_, environment_);
    reply = exchange(encode(setup_));
    if (!reply.failure || !reply.failure->transient) break;
  }
  if (reply.failure && reply.failure->cause == Cause::no_gpu) throw NoGpuError("{}", reply.failure->detail);
  if (reply.failure) throw Error("{}", reply.failure->detail);
  if (!device_) device_ = std::get<DeviceInfo>(reply.result);
  setup_.measure_ceilings = false;
}

Reply WorkerClient::exchange(const Message& message) {
  std::unique_ptr<Child> process = std::move(process_);  // and so it dies unless it is put back
  Announcement running;
  Reply reply;
  TimeByParty times;
  Seconds patience = kHousekeeping;
  try {
    process->channel().send(message, kHousekeeping);
    std::optional<Message> received;
    while ((received = process->channel().receive(patience))) {
      WorkerMessage heard = decode_worker_message(std::move(*received));
      times.add(running.party);
      if (Reply* answer = std::get_if<Reply>(&heard)) {
        reply = std::move(*answer);
        break;
      }
      running = std::get<Announcement>(heard);
      patience = patience_for(running, setup_.limits);
    }
    // A candidate has no host code in the worker, so this is the machine's doing.
    if (!received)
      reply.failure = {Outcome::inconclusive, fmt::format("the worker died ({})", process->end().description), "",
                       true};
  } catch (const TimedOut&) {
    reply.failure = overdue(running, patience);
  }
  times.add(running.party);
  times.log();
  reply.device_time = times.on_device();

  const std::string output = process->take_output();
  if (!output.empty()) reply.printed.push_back({running.what, clip(output, kOutputLimit)});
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

}  // namespace hone
