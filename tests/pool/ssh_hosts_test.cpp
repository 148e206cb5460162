// Hosts with several cards, which the tests against a real sshd cannot have. The agents here are threads.
#include <gmock/gmock.h>

#include <latch>
#include <list>

#include "pool/relay/build_id.h"
#include "pool/relay/link.h"
#include "pool/slurm/socket.h"
#include "pool/sources.h"
#include "pool/ssh/agent.h"
#include "pool/ssh/command.h"
#include "support/parallel.h"
#include "tests/pool/stand_ins.h"

namespace hone::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

DeviceInfo card(const std::string& name, int driver_version = 99000) {
  DeviceInfo device = board_card(name);
  device.driver_version = driver_version;
  return device;
}

class SshHosts : public testing::Test {
 protected:
  // It tells the listener which host it was asked for, and then joins its standard streams to that connection.
  SshHosts() {
    programs_.add("ssh",
                  fmt::format("[ \"$1\" = -G ] && exit\nexec 5<>/dev/tcp/127.0.0.1/{}\necho \"${{@: -2:1}}\" >&5\n"
                              "cat <&0 >&5 &\nexec cat <&5",
                              listener_.port()));
  }

  Pool open(const std::vector<std::string>& hosts) {
    acceptor_ = std::jthread([this](const std::stop_token& stop) {
      std::list<std::jthread> agents;
      for (; !stop.stop_requested(); pause_for(Seconds(0.01))) {
        if (auto caller = listener_.accept()) agents.emplace_back([this](Channel c) { serve(c); }, std::move(*caller));
      }
    });
    Settings settings;
    for (const std::string& host : hosts) settings.workers.push_back("ssh://" + host);
    return {{}, open_source(settings, false)};
  }

  void serve(Channel& channel) {
    const std::string host = channel.receive_line(kForever, 100).value();
    const std::string greeting = std::string(ssh::kGreeting) + build_id() + "\n";
    ASSERT_EQ(write(channel.fd(), greeting.data(), greeting.size()), std::ssize(greeting));
    channel.receive();
    size_t index = 0;
    Link(std::move(channel), Seconds(60)).serve([&](const std::string& function, const Message& arguments) -> Message {
      if (function == "describe") return {std::to_string(cards_.at(host).size()), "1"};
      if (function == "open") return encode(Reply{.result = cards_.at(host).at(index = std::stoul(arguments.back()))});
      return encode(Reply{.result = Counters{answer_(host + std::to_string(index))}});
    });
  }

  std::map<std::string, std::vector<DeviceInfo>> cards_;
  std::function<std::string(std::string card)> answer_;
  StandIns programs_;
  slurm::Listener listener_{"127.0.0.1", 0};
  std::jthread acceptor_;
};

TEST_F(SshHosts, EveryCardOfTheFirstOnesKindWorksAtOnce) {
  DeviceInfo slice = card("H100");
  slice.multiprocessors /= 2;
  cards_ = {{"a", {card("H100"), card("H100")}}, {"b", {card("L4"), slice}}, {"c", {card("L4"), card("H100")}}};
  std::latch together(3);
  answer_ = [&](const std::string& name) { return together.arrive_and_wait(), name; };
  Pool pool = open({"a", "b", "c"});
  EXPECT_EQ(pool.size(), 6);
  std::vector<std::string> used(3);
  parallel_for(3, 3, [&](size_t i) { used[i] = result_of(pool, CountersRequest()).text; });
  EXPECT_THAT(used, testing::UnorderedElementsAre("a0", "a1", "c1"));
}

TEST_F(SshHosts, CardOfAnotherKindNeverStandsInForOneThatFails) {
  cards_ = {{"a", {card("H100")}}, {"b", {card("L4")}}};
  answer_ = [](const std::string& name) { return name == "a0" ? throw Error("fell off the bus") : name; };
  Pool pool = open({"a", "b"});
  EXPECT_THAT(
      [&] { pool.ask(CountersRequest()); },
      ThrowsMessage<Error>(AllOf(HasSubstr("ssh://a: fell off the bus"), HasSubstr("ssh://b: its device is L4"))));
}

TEST_F(SshHosts, DriverOlderThanTheCompilerHereIsRefused) {
  cards_ = {{"a", {card("H100", 11080)}}};
  EXPECT_THAT([&] { open({"a"}); }, ThrowsMessage<Error>(AllOf(HasSubstr("ssh://a"), HasSubstr("11.8"))));
}

TEST(SshAddress, HasEachPartOptional) {
  const auto parts = [](const std::string& address) {
    const auto [user, host, port, program] = parse_ssh_host(address);
    return fmt::format("{}|{}|{}|{}", user, host, port, program);
  };
  EXPECT_EQ(parts("ssh://gpu"), "|gpu||");
  EXPECT_EQ(parts("ssh://gpu/"), "|gpu||");
  EXPECT_EQ(parts("ssh://me@lab@gpu-1.lan:2222/opt/a b@c:d/hone"), "me@lab|gpu-1.lan|2222|/opt/a b@c:d/hone");
  EXPECT_EQ(parts("ssh://[::1]:22/~/hone"), "|::1|22|~/hone");
  EXPECT_EQ(parts("ssh://[::1]"), "|::1||");
}

TEST(SshAddress, IsRefusedIfSshOrAShellCouldReadItAsMoreThanAName) {
  for (const char* address :
       {"gpu", "ssh://", "ssh://-oProxyCommand=x", "ssh://-l@gpu", "ssh://a b", "ssh://a'b", "ssh://$(x)",
        "ssh://`x`@gpu", "ssh://gpu:0", "ssh://gpu:x", "ssh://gpu/a\nb", "ssh://::1"}) {
    EXPECT_THROW(parse_ssh_host(address), UsageError) << address;
  }
  EXPECT_THAT([] { parse_ssh_host("ssh://me:secret@gpu"); }, ThrowsMessage<UsageError>(Not(HasSubstr("secret"))));
}

// Inside quotes, fish reads a backslash and csh an exclamation mark.
TEST(SshAddress, PathIsQuotedForEveryLoginShellWhereverItStarts) {
  for (const std::string start : {"ssh://gpu/", "ssh://gpu/~/"}) {
    const SshHost host = parse_ssh_host(start + R"(a b\'!/hone)");
    EXPECT_THAT(ssh::agent_command(host, Seconds(1), ssh::Sharing::allowed).back(),
                HasSubstr(R"(a b'\\''\'''\!'/hone' internal relay)"))
        << start;
  }
}

TEST(SshSetup, NamesNoPythonOfThisMachine) {
  Settings settings;
  settings.workers = {"ssh://gpu"};
  EXPECT_EQ(python_for_workers(settings).program, "");
}

}  // namespace
}  // namespace hone::test
