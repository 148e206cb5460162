#include "search/threads.h"

#include <condition_variable>
#include <mutex>

namespace hone {

void Lanes::start(int count, const std::function<void()>& work) {
  for (int i = 0; i < count; ++i) {
    threads_.emplace_back([this, work] {
      try {
        work();
      } catch (const std::exception& error) {
        on_failure_(error);
      }
    });
  }
}

Ticker::Ticker(Seconds period, std::function<void()> tick)
    : thread_([period, tick = std::move(tick)](const std::stop_token& stop) {
        std::mutex mutex;
        std::condition_variable_any woken;
        std::unique_lock lock(mutex);
        do {
          tick();
        } while (!woken.wait_for(lock, stop, period, [&] { return stop.stop_requested(); }));
      }) {}

}  // namespace hone
