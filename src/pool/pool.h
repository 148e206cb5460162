#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "pool/endpoint.h"

namespace hone {

// One GPU, or one emulator, that a source has lent to a pool.
struct WorkerLease {
  std::string name;  // for messages: "GPU 3", "job 812 on node7, GPU 0"
  std::unique_ptr<Endpoint> endpoint;
};

// Where workers come from. A pool makes one call at a time.
class WorkerSource {
 public:
  virtual ~WorkerSource() = default;

  // How many workers it has when all is well.
  virtual int size() = 0;

  // Nothing if none is free just now. Throws Error if none is lent out and none is to be expected.
  virtual std::optional<WorkerLease> lend(const Setup& setup) = 0;

  // Takes back a worker that does not work.
  virtual void take_back(WorkerLease lease, const std::string& reason) = 0;

  // Takes back one that works, but has another kind of device than the pool's.
  virtual void leave_out(WorkerLease lease, const std::string& reason) { take_back(std::move(lease), reason); }
};

// Why times on `other` do not compare with those on `first`. Empty if they do.
std::string difference_in_kind(const DeviceInfo& first, const DeviceInfo& other);

// Gives each request to a free worker, and to another if the first is lost. It borrows workers as the load grows, and
// keeps only those with the same kind of device as the first. Several threads may share it.
//
// A race is one request that holds both programs, so a challenger and its champion always meet on the same card.
class Pool : public Endpoint {
 public:
  Pool(Setup setup, std::unique_ptr<WorkerSource> source);

  DeviceInfo device() override { return *device_; }
  Reply ask(const Request& request) override;

  [[nodiscard]] int size() const;

 private:
  struct Member {
    WorkerLease lease;
    bool vetted = false;
    int strikes = 0;  // transient failures in a row
  };

  Member take();
  Member wait_for_lease();
  void put_back(Member member);
  void dismiss(Member member, const std::string& reason);

  std::mutex turnstile_;  // only its holder waits for a lease, so the others queue without polling
  mutable std::mutex mutex_;
  std::condition_variable freed_;
  Setup setup_;
  std::optional<DeviceInfo> device_;
  std::unique_ptr<WorkerSource> source_;
  std::deque<Member> idle_;  // the next to be used is at the front
};

}  // namespace hone
