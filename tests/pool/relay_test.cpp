#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <future>

#include "pool/relay/image_cache.h"
#include "pool/relay/link.h"

namespace hone::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Seconds kSilence{0.6};

std::pair<Channel, Channel> connected_pair() {
  std::array<int, 2> sockets{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()), 0);
  return {Channel(Descriptor(sockets[0])), Channel(Descriptor(sockets[1]))};
}

TEST(Link, OutlastsIdlenessASlowCallAndAnError) {
  auto ends = connected_pair();
  Link far(std::move(ends.second), kSilence);
  const std::jthread agent([&] {
    far.serve([](const std::string& function, Message arguments) {
      if (function == "fail") throw Error("no such card");
      pause_for(1.5 * kSilence);
      return arguments;
    });
  });
  Link near(std::move(ends.first), kSilence);
  pause_for(1.5 * kSilence);
  EXPECT_THAT([&] { near.call("fail"); }, ThrowsMessage<Error>(HasSubstr("no such card")));
  EXPECT_EQ(near.call("echo", {"a", ""}), (Message{"a", ""}));
}

TEST(Link, CancelledCallKeepsTheConnectionAndItsAnswerReachesNobody) {
  auto ends = connected_pair();
  Link far(std::move(ends.second), kSilence);
  const std::jthread agent([&] {
    far.serve([](const std::string& /*function*/, Message arguments) {
      pause_for(kSilence / 3);
      return arguments;
    });
  });
  Link near(std::move(ends.first), kSilence);
  {
    std::stop_source stop;
    stop.request_stop();
    const StopScope scope(stop.get_token());
    EXPECT_THROW(near.call("echo", {"first"}), Interrupted);
  }
  EXPECT_EQ(near.call("echo", {"second"}), Message{"second"});
}

TEST(Link, SilentPeerIsLostEvenWhileAMessageIsOnItsWay) {
  auto ends = connected_pair();
  std::promise<void> closed;
  Link near(std::move(ends.first), kSilence, [&] { closed.set_value(); });
  EXPECT_THROW(near.call("ask", {std::string(8 * kMiB, 'x')}), ConnectionLost);
  EXPECT_EQ(near.state(), Link::State::silent);
  closed.get_future().wait();
}

TEST(Link, SlowNetworkIsNotSilence) {
  auto ends = connected_pair();
  Link near(std::move(ends.first), kSilence);
  const std::jthread trickle([&] {
    const std::array<uint64_t, 3> header{2, 8, 0};
    send(ends.second.fd(), header.data(), sizeof header, MSG_NOSIGNAL);
    for (int i = 0; i < 8; ++i) {
      pause_for(kSilence / 5);
      send(ends.second.fd(), "x", 1, MSG_NOSIGNAL);
    }
  });
  EXPECT_EQ(near.call("ask"), Message{"xxxxxxxx"});
}

TEST(Channel, SuspensionDoesNotCountTowardsADeadline) {
  auto ends = connected_pair();
  const pid_t supervisor = fork();
  if (supervisor == 0) {
    try {
      ends.second.send({"waiting"});
      _exit(ends.second.receive(Seconds(1.2)) ? 0 : 1);
    } catch (const TimedOut&) {
      _exit(2);
    }
  }
  ends.first.receive();
  pause_for(Seconds(0.1));
  kill(supervisor, SIGSTOP);
  pause_for(Seconds(1.3));
  kill(supervisor, SIGCONT);
  pause_for(Seconds(0.15));
  ends.first.send({"done"});
  int status = -1;
  waitpid(supervisor, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ImageCache, SendsAnImageOnceUntilItIsFull) {
  ImageCache sender(35'000), receiver(35'000);
  std::vector<size_t> images_sent;
  for (const char challenger : {'a', 'a', 'b', 'a'}) {
    const auto program = [](char byte) { return Program{{std::string(10'000, byte)}}; };
    Request request =
        RaceRequest{.work = {.program = program(challenger), .problem = program('p')}, .champion = program('c')};
    const Message whole = encode(request);
    sender.abbreviate(request);
    images_sent.push_back(encode(request).front().size() / 10'000);
    receiver.restore(request);
    EXPECT_TRUE(encode(request) == whole);
  }
  EXPECT_THAT(images_sent, testing::ElementsAre(3, 0, 1, 3));
}

}  // namespace
}  // namespace hone::test
