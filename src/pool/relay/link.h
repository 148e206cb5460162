#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "support/channel.h"
#include "support/error.h"

namespace hone {

// The fault of the network or of the machine at its other end, so a new connection may well work.
class ConnectionLost : public Error {
 public:
  using Error::Error;
};

// Calls and their answers between two machines. Each end sends a heartbeat whenever it has nothing else to send, and
// closes the connection once it has heard nothing for `silence`. So a call may take any time, and a stall still ends.
//
// A heartbeat is a message with no parts. A call is its arguments and then the function's name. An answer is the
// results and then an error's text, which is empty if there is none.
class Link {
 public:
  // `on_close` is called once, from another thread, however the connection ends.
  Link(Channel channel, Seconds silence, std::function<void()> on_close = {});
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  // Throws ConnectionLost, or what the other end threw as an Error. One thread at a time may call.
  // A call that is interrupted still runs at the other end, and the next one waits for that.
  Message call(const std::string& function, Message arguments = {});

  // Answers calls until the connection closes or a stop is requested.
  using Handler = std::function<Message(const std::string& function, Message arguments)>;
  void serve(const Handler& handler);

  enum class State { open, closed, silent };
  [[nodiscard]] State state() const;

 private:
  void send(Message message);
  std::optional<Message> receive();
  void close(State state);
  void keep_reading();
  void keep_writing();

  Channel channel_;
  Seconds silence_;
  std::function<void()> on_close_;
  size_t unanswered_ = 0;  // calls; only the last has a caller

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  State state_ = State::open;
  std::deque<Message> inbox_, outbox_;
  std::jthread reader_, writer_;
};

}  // namespace hone
