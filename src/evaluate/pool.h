#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "evaluate/endpoint.h"

namespace hone {

// One GPU, or one emulator, that a site has lent to a pool.
struct Seat {
  std::string name;  // for messages: "GPU 3", "job 812 on node7, GPU 0"
  std::unique_ptr<Endpoint> endpoint;
};

// Where workers come from. A pool makes one call at a time.
class Site {
 public:
  virtual ~Site() = default;

  // How many seats it has when all is well.
  virtual int size() = 0;

  // Nothing if none is free just now. Throws Error if none is lent out and none is to be expected.
  virtual std::optional<Seat> lend(const Setup& setup) = 0;

  // Takes back a seat that does not work.
  virtual void take_back(Seat seat, const std::string& reason) = 0;
};

// Gives each request to a free seat, and to another if the first is lost. It borrows seats as the load grows, and
// keeps only those with the same kind of device as the first. Several threads may share it.
//
// A race is one request that holds both programs, so a challenger and its champion always meet on the same card.
class Pool : public Endpoint {
 public:
  Pool(Setup setup, std::unique_ptr<Site> site);

  DeviceInfo device() override { return *device_; }
  Reply ask(const Request& request) override;

  [[nodiscard]] int size() const;

 private:
  struct Member {
    Seat seat;
    bool vetted = false;
    int strikes = 0;  // transient failures in a row
  };

  Member take();
  Member wait_for_seat();
  void put_back(Member member);
  void dismiss(Member member, const std::string& reason);

  std::mutex turnstile_;  // only its holder waits for a seat, so the others queue without polling
  mutable std::mutex mutex_;
  std::condition_variable freed_;
  Setup setup_;
  std::optional<DeviceInfo> device_;
  std::unique_ptr<Site> site_;
  std::deque<Member> idle_;  // the next to be used is at the front
};

}  // namespace hone
