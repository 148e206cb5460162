#include "pool/relay/link.h"

#include <sys/socket.h>

namespace hone {
namespace {

constexpr int kBeatsPerSilence = 6;
constexpr Seconds kStopCheck{0.05};

template <typename Parts>
auto take_last(Parts& parts) {
  auto last = std::move(parts.back());
  parts.pop_back();
  return last;
}

}  // namespace

Link::Link(Channel channel, Seconds silence, std::function<void()> on_close)
    : channel_(std::move(channel)), silence_(silence), on_close_(std::move(on_close)) {
  channel_.use_in_background(silence);
  reader_ = std::jthread([this] { keep_reading(); });
  writer_ = std::jthread([this] { keep_writing(); });
}

Link::~Link() { close(State::closed); }

Message Link::call(const std::string& function, Message arguments) {
  arguments.push_back(function);
  send(std::move(arguments));
  std::optional<Message> answer;
  for (++unanswered_; unanswered_ > 0; --unanswered_) answer = receive();
  if (!answer && state() == State::silent) {
    throw ConnectionLost("its connection was silent for {:g} s (limits.silence_seconds)", silence_.count());
  }
  if (!answer) throw ConnectionLost("its connection has closed");
  if (const std::string error = take_last(*answer); !error.empty()) throw Error("{}", error);
  return std::move(*answer);
}

void Link::serve(const Handler& handler) {
  try {
    while (std::optional<Message> arguments = receive()) {
      const std::string function = take_last(*arguments);
      try {
        Message answer = handler(function, std::move(*arguments));
        answer.emplace_back();
        send(std::move(answer));
      } catch (const Interrupted&) {
        throw;
      } catch (const std::exception& error) {
        send({error.what()});
      }
    }
  } catch (const Interrupted&) {
    close(State::closed);
  }
}

Link::State Link::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Link::send(Message message) {
  const std::lock_guard lock(mutex_);
  outbox_.push_front(std::move(message));
  changed_.notify_all();
}

std::optional<Message> Link::receive() {
  std::unique_lock lock(mutex_);
  while (inbox_.empty()) {
    throw_if_stopped();
    if (state_ != State::open) return std::nullopt;
    changed_.wait_for(lock, kStopCheck);
  }
  return take_last(inbox_);
}

void Link::close(State state) {
  const std::lock_guard lock(mutex_);
  if (state_ != State::open) return;
  state_ = state;
  shutdown(channel_.fd(), SHUT_RDWR);  // which ends the waits of both threads
  changed_.notify_all();
}

void Link::keep_reading() {
  try {
    while (std::optional<Message> message = channel_.receive()) {
      const std::lock_guard lock(mutex_);
      if (state_ != State::open) break;
      if (!message->empty()) inbox_.push_front(std::move(*message));
      changed_.notify_all();
    }
    close(State::closed);
  } catch (const TimedOut&) {
    close(State::silent);
  } catch (const std::bad_alloc&) {
    close(State::closed);  // stray bytes were read as a size
  }
  if (on_close_) on_close_();
}

void Link::keep_writing() {
  for (bool connected = true; connected;) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, silence_ / kBeatsPerSilence, [&] { return state_ != State::open || !outbox_.empty(); });
    if (state_ != State::open) return;
    const Message message = outbox_.empty() ? Message() : take_last(outbox_);
    lock.unlock();
    connected = channel_.send(message);
  }
  close(State::closed);
}

}  // namespace hone
