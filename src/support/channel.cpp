#include "support/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <cstdint>

namespace hone {
namespace {

constexpr uint64_t kMostParts = 1 << 20;
constexpr int kPollMilliseconds = 50;
constexpr Seconds kSuspension{1};  // a poll that takes this long was not running

bool worth_retrying() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

bool Channel::send(const Message& message, Seconds patience) {
  Deadline deadline = Clock::now() + patience;
  std::vector<uint64_t> header{message.size()};
  for (const std::string& part : message) header.push_back(part.size());
  bool connected = write(header.data(), header.size() * sizeof(uint64_t), deadline);
  for (const std::string& part : message) connected = connected && write(part.data(), part.size(), deadline);
  return connected;
}

std::optional<Message> Channel::receive(Seconds patience, size_t limit) {
  Deadline deadline = Clock::now() + patience;
  uint64_t count = 0;
  if (!read(&count, sizeof count, deadline) || count > kMostParts) return std::nullopt;
  std::vector<uint64_t> sizes(count);
  if (!read(sizes.data(), count * sizeof(uint64_t), deadline)) return std::nullopt;
  Message message;
  for (const uint64_t size : sizes) {
    if (size > limit) return std::nullopt;
    limit -= size;
    if (!read(message.emplace_back(size, '\0').data(), size, deadline)) return std::nullopt;
  }
  return message;
}

std::optional<std::string> Channel::receive_line(Seconds patience, size_t limit) {
  Deadline deadline = Clock::now() + patience;
  std::string line;
  for (char next = 0; line.size() < limit; line += next) {
    if (!read(&next, 1, deadline)) return std::nullopt;
    if (next == '\n') break;
  }
  return line;
}

void Channel::wait(short event, Deadline& deadline) const {
  pollfd request{.fd = fd(), .events = event};
  Seconds quiet{0};
  Clock::time_point now = Clock::now();
  for (bool ready = false; !ready;) {
    if (!silence_) throw_if_stopped();
    if (now > deadline || (silence_ && event == POLLIN && quiet > *silence_)) throw TimedOut();
    ready = poll(&request, 1, kPollMilliseconds) > 0;
    const Clock::time_point before = std::exchange(now, Clock::now());
    // A scheduler suspends a worker along with its supervisor, and the candidate must not pay for that.
    if (now - before > kSuspension) {
      deadline += now - before;
    } else {
      quiet += now - before;
    }
  }
}

bool Channel::write(const void* data, size_t size, Deadline& deadline) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = ::send(fd(), static_cast<const char*>(data) + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      done += static_cast<size_t>(count);
    } else if (worth_retrying()) {
      wait(POLLOUT, deadline);
    } else {
      return false;
    }
  }
  return true;
}

bool Channel::read(void* data, size_t size, Deadline& deadline) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = recv(fd(), static_cast<char*>(data) + done, size - done, MSG_DONTWAIT);
    if (count > 0) {
      done += static_cast<size_t>(count);
    } else if (count < 0 && worth_retrying()) {
      wait(POLLIN, deadline);
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace hone
