#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/files.h"
#include "support/stop.h"

namespace hone {

using Message = std::vector<std::string>;

constexpr Seconds kForever{1e9};

struct TimedOut : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "timed out"; }
};

// Whole messages over a socket. Waits throw TimedOut after `patience`, and Interrupted on a stop request.
// Time that this process spends suspended does not count.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  // False if the peer has gone.
  bool send(const Message& message, Seconds patience = kForever);

  // Nothing if the peer has gone, or announces more than `limit` bytes.
  std::optional<Message> receive(Seconds patience = kForever, size_t limit = size_t{1} << 34);

  // Text that comes before the messages, up to a newline or `limit` bytes. Nothing if the peer has gone.
  std::optional<std::string> receive_line(Seconds patience, size_t limit);

  // For threads that outlast a stop request, and are ended by shutting the socket down. From here on, waits ignore stop
  // requests, and a read also throws TimedOut once no byte has come for `silence`.
  void use_in_background(Seconds silence) { silence_ = silence; }

  [[nodiscard]] int fd() const { return socket_.get(); }

 private:
  using Deadline = std::chrono::time_point<Clock, Seconds>;

  void wait(short event, Deadline& deadline) const;
  bool write(const void* data, size_t size, Deadline& deadline);
  bool read(void* data, size_t size, Deadline& deadline);

  Descriptor socket_;
  std::optional<Seconds> silence_;
};

}  // namespace hone
