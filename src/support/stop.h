#pragma once

#include <chrono>
#include <exception>
#include <stop_token>

namespace hone {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// Thrown out of any wait once a stop has been requested.
struct Interrupted : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

// Makes SIGINT, SIGTERM and SIGHUP request a stop. A second signal ends the process at once.
void stop_on_signals();

// Asks every wait of this process to throw Interrupted, for as long as it lives.
class StopRequest {
 public:
  StopRequest();
  StopRequest(const StopRequest&) = delete;
  StopRequest& operator=(const StopRequest&) = delete;
  ~StopRequest();
};

// Makes this thread's waits throw Interrupted once `token` is stopped too, for as long as it lives. Other work goes on.
class StopScope {
 public:
  explicit StopScope(std::stop_token token);
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

  [[nodiscard]] static std::stop_token current();  // for the threads that this one starts

 private:
  std::stop_token outer_;
};

void request_stop();  // for ever, as a signal does
[[nodiscard]] bool stop_requested();
[[nodiscard]] bool stopped_by_signal();
void throw_if_stopped();

// Sleeps, but throws Interrupted promptly after a stop request.
void pause_for(Seconds duration);

}  // namespace hone
