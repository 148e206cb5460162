#pragma once

#include <chrono>
#include <exception>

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

void request_stop();  // for ever, as a signal does
[[nodiscard]] bool stop_requested();
[[nodiscard]] bool stopped_by_signal();
void throw_if_stopped();

// Sleeps, but throws Interrupted promptly after a stop request.
void pause_for(Seconds duration);

}  // namespace hone
