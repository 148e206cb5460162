#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "pool/endpoint.h"
#include "support/process.h"

namespace hone {

// How long a worker may stay silent after an announcement.
Seconds patience_for(const Announcement& running, const Limits& limits);

// The orchestrator's end of a worker process. It starts the process when needed, holds it to its deadlines, and
// replaces it after a fault. Several threads may share it.
class WorkerClient : public Endpoint {
 public:
  // `wrapper` is a command that the worker runs under, such as a sanitizer. `card` is the one GPU that it sees.
  explicit WorkerClient(Setup setup, std::vector<std::string> wrapper = {},
                        const std::optional<std::string>& card = {});

  DeviceInfo device() override;
  Reply ask(const Request& request) override;

 private:
  void start();
  Reply exchange(const Message& message);

  std::mutex mutex_;
  Setup setup_;
  std::vector<std::string> command_;
  Environment environment_ = scrubbed_environment();
  std::unique_ptr<Child> process_;
  std::optional<DeviceInfo> device_;
};

}  // namespace hone
