#include "pool/pool.h"

#include <spdlog/spdlog.h>

#include "support/error.h"

namespace hone {
namespace {

constexpr int kTries = 3;  // of one request: after that, it may be the request that kills workers

// More than two requests can cause between them, so it is the worker that is broken.
constexpr int kMostStrikes = 2 * kTries + 1;

}  // namespace

// A part of a card, as a virtual machine gets one, has the name of the whole.
std::string difference_in_kind(const DeviceInfo& first, const DeviceInfo& other) {
  if (other.name == first.name && other.multiprocessors == first.multiprocessors) return "";
  const auto kind = [&](const DeviceInfo& device) {
    return other.name != first.name ? device.name
                                    : fmt::format("{} with {} multiprocessors", device.name, device.multiprocessors);
  };
  return fmt::format("its device is {}, and times there do not compare with those on {}", kind(other), kind(first));
}

Pool::Pool(Setup setup, std::unique_ptr<WorkerSource> source) : setup_(std::move(setup)), source_(std::move(source)) {
  Member first = take();
  device_ = first.lease.endpoint->device();
  setup_.measure_ceilings = false;
  put_back(std::move(first));
}

int Pool::size() const {
  const std::lock_guard lock(mutex_);
  return source_->size();
}

Reply Pool::ask(const Request& request) {
  Seconds device_time{};
  for (int tries = 1, losses = 0;;) {
    Member member = take();
    Reply reply;
    try {
      reply = member.lease.endpoint->ask(request);
    } catch (const Error& error) {
      dismiss(std::move(member), error.what());
      if (++losses > size() + kTries) throw;
      continue;
    } catch (...) {
      put_back(std::move(member));
      throw;
    }

    reply.device_time = device_time += reply.device_time;
    const bool transient = reply.failure && reply.failure->transient;
    member.strikes = transient ? member.strikes + 1 : 0;
    const bool again = transient && tries++ < kTries;
    if (again) spdlog::warn("{}: {}; trying again", member.lease.name, reply.failure->detail);
    if (member.strikes < kMostStrikes) {
      put_back(std::move(member));
    } else {
      dismiss(std::move(member), reply.failure->detail);
    }
    if (!again) return reply;
  }
}

// A new member starts its worker here, outside every lock, so that many can start at once.
Pool::Member Pool::take() {
  while (true) {
    Member member = wait_for_lease();
    if (member.vetted) return member;
    try {
      const DeviceInfo device = member.lease.endpoint->device();
      const std::string difference = difference_in_kind(device_.value_or(device), device);
      member.vetted = difference.empty();
      if (member.vetted) return member;
      spdlog::warn("{} is left out: {}", member.lease.name, difference);
      const std::lock_guard lock(mutex_);
      source_->leave_out(std::move(member.lease), difference);
    } catch (const Error& error) {
      dismiss(std::move(member), error.what());
    } catch (...) {
      put_back(std::move(member));
      throw;
    }
  }
}

Pool::Member Pool::wait_for_lease() {
  const std::lock_guard turn(turnstile_);
  std::unique_lock lock(mutex_);
  for (throw_if_stopped(); idle_.empty(); throw_if_stopped()) {
    if (std::optional<WorkerLease> lease = source_->lend(setup_)) return {std::move(*lease)};
    freed_.wait_for(lock, Seconds(0.05));
  }
  Member member = std::move(idle_.front());
  idle_.pop_front();
  return member;
}

// The worker that was used last still has its programs loaded, so it goes first, unless it has just failed.
void Pool::put_back(Member member) {
  const std::lock_guard lock(mutex_);
  const auto place = member.strikes == 0 ? idle_.begin() : idle_.end();
  idle_.insert(place, std::move(member));
  freed_.notify_one();
}

void Pool::dismiss(Member member, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  source_->take_back(std::move(member.lease), reason);
}

}  // namespace hone
