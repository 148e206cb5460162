#include "support/stop.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>
#include <utility>

namespace hone {
namespace {

std::atomic<bool> requested = false;
std::atomic<int> requests = 0;
std::atomic<bool> signalled = false;
thread_local std::stop_token thread_token;

void on_signal(int number) {
  if (signalled.exchange(true)) _exit(128 + number);
  requested = true;
}

}  // namespace

void stop_on_signals() {
  std::signal(SIGXFSZ, [](int) {});  // so that a write past `ulimit -f` fails with an error, and does not kill
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
  if (std::signal(SIGHUP, on_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // under nohup
}

StopRequest::StopRequest() { ++requests; }
StopRequest::~StopRequest() { --requests; }

StopScope::StopScope(std::stop_token token) : outer_(std::exchange(thread_token, std::move(token))) {}
StopScope::~StopScope() { thread_token = outer_; }
std::stop_token StopScope::current() { return thread_token; }

void request_stop() { requested = true; }
bool stop_requested() { return requested || requests > 0 || thread_token.stop_requested(); }
bool stopped_by_signal() { return signalled; }

void throw_if_stopped() {
  if (stop_requested()) throw Interrupted();
}

void pause_for(Seconds duration) {
  const auto end = Clock::now() + duration;
  for (throw_if_stopped(); Clock::now() < end; throw_if_stopped()) {
    std::this_thread::sleep_for(std::min<Seconds>(end - Clock::now(), Seconds(0.05)));
  }
}

}  // namespace hone
