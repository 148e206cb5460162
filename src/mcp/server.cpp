#include "mcp/server.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "support/secrets.h"

namespace hone::mcp {
namespace {

constexpr int kPollMilliseconds = 50;
constexpr Seconds kProgressPeriod{2};

// One thread reads, so that a cancellation is seen during a call, and another runs the calls in their order.
class Connection {
 public:
  Connection(const Service& service, const std::function<void(const std::string&)>& send)
      : service_(service), send_(send), worker_([this](const std::stop_token& stop) { work(stop); }) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    const std::lock_guard lock(mutex_);
    for (Job& job : jobs_) job.cancellation.request_stop();
  }

  void take(std::string_view line) {
    const std::lock_guard lock(mutex_);
    for (Incoming& incoming : read_line(line, service_.offer)) {
      if (!incoming.reply.empty()) send_(incoming.reply + "\n");
      if (incoming.request) jobs_.push_back({std::move(*incoming.request)});
      for (Job& job : jobs_) {
        if (job.request.id == incoming.cancelled) job.cancellation.request_stop();
      }
    }
    changed_.notify_all();
  }

  // Tells the client that its calls are alive. False if there are none.
  bool report_progress() {
    const std::lock_guard lock(mutex_);
    for (Job& job : jobs_) {
      const auto periods = static_cast<int64_t>((Clock::now() - job.since) / kProgressPeriod);
      if (periods <= job.progress || job.request.progress_token.empty() || job.cancellation.stop_requested()) continue;
      send_(progress_line(job.request, job.progress = periods) + "\n");
    }
    return !jobs_.empty();
  }

 private:
  struct Job {
    Request request;
    std::stop_source cancellation;
    Clock::time_point since = Clock::now();
    int64_t progress = 0;
  };

  void work(const std::stop_token& stop) {
    for (std::unique_lock lock(mutex_); changed_.wait(lock, stop, [&] { return !jobs_.empty(); }); jobs_.pop_front()) {
      const Job job = jobs_.front();
      lock.unlock();
      const ToolResult result = result_of(job);
      lock.lock();
      if (!job.cancellation.stop_requested()) send_(result_line(job.request, result) + "\n");
    }
  }

  [[nodiscard]] ToolResult result_of(const Job& job) const {
    try {
      const StopScope scope(job.cancellation.get_token());
      throw_if_stopped();
      return service_.call(job.request.call);
    } catch (const std::exception& error) {
      return {ToolResult::Effect::failed, without_secrets(error.what())};
    }
  }

  const Service& service_;
  const std::function<void(const std::string&)>& send_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Job> jobs_;  // the first may be running
  std::jthread worker_;
};

}  // namespace

void serve(const Service& service, int input, const std::function<void(const std::string&)>& send) {
  Connection connection(service, send);
  std::string line, chunk(size_t{1} << 16, '\0');
  pollfd watched{.fd = input, .events = POLLIN};
  while (!stop_requested() && (connection.report_progress() || watched.fd >= 0)) {
    if (poll(&watched, 1, kPollMilliseconds) <= 0) continue;
    const ssize_t count = read(input, chunk.data(), chunk.size());
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count <= 0) watched.fd = -1;
    for (const char letter : count > 0 ? std::string_view(chunk.data(), static_cast<size_t>(count)) : "\n") {
      if (letter == '\n') {
        connection.take(std::exchange(line, {}));
      } else if (line.size() <= kLineLimit) {
        line += letter;
      }
    }
  }
}

}  // namespace hone::mcp
