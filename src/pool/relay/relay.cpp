#include "pool/relay/relay.h"

#include <spdlog/spdlog.h>

#include "compile/toolkit.h"
#include "pool/cards.h"
#include "support/python.h"
#include "support/sandbox.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kDescribe = "describe";  // {emulated} to {cards, has_sandbox}
constexpr const char* kTorch = "torch";        // nothing to {path}
constexpr const char* kOpen = "open";          // a Setup and {index} to a Reply
constexpr const char* kAsk = "ask";            // a Request to a Reply

std::string as_part(int value) { return std::to_string(value); }
int from_part(const std::string& part) { return static_cast<int>(parse_integer(part).value_or(0)); }

class Agent {
 public:
  Message answer(const std::string& function, Message arguments) {
    if (function == kDescribe) {
      return {as_part(from_part(arguments.at(0)) != 0 ? 0 : count_cards()), as_part(sandbox_available() ? 1 : 0)};
    }
    if (function == kTorch) {
      const Interpreter interpreter = find_python();
      const Python python(interpreter, {}, false);
      return {interpreter.program};
    }
    if (function == kOpen) return open(std::move(arguments));
    if (function != kAsk || !card_) throw Error("the relay did not expect the call {}", function);
    Request request = decode_request(std::move(arguments));
    images_.restore(request);
    return encode(card_->ask(request));
  }

 private:
  Message open(Message arguments) {
    const auto index = static_cast<size_t>(from_part(arguments.at(arguments.size() - 1)));
    arguments.pop_back();
    Setup setup = decode_setup(arguments);
    if (setup.torch && setup.python.program.empty()) setup.python = find_python();
    images_ = ImageCache();
    card_ = open_card(setup, card_name(index));
    return encode(Reply{.result = card_->device()});
  }

  std::unique_ptr<Endpoint> card_;
  ImageCache images_;
};

Reply decode_reply(Message message) { return std::get<Reply>(decode_worker_message(std::move(message))); }

}  // namespace

bool serve_relay(Link& link) {
  Agent agent;
  bool failed = false;
  link.serve([&](const std::string& function, Message arguments) {
    failed = false;
    try {
      return agent.answer(function, std::move(arguments));
    } catch (const Error& error) {
      fmt::print(stderr, "hone: {}\n", error.what());
      failed = true;
      throw;
    }
  });
  return !failed;
}

RemoteMachine describe_machine(Link& link, bool emulated) {
  const Message answer = link.call(kDescribe, {as_part(emulated ? 1 : 0)});
  return {from_part(answer.at(0)), from_part(answer.at(1)) != 0};
}

std::string find_remote_torch(Link& link) { return link.call(kTorch).at(0); }

DeviceInfo RemoteCard::device() {
  if (device_) return *device_;
  Message arguments = encode(setup_);
  arguments.push_back(as_part(index_));
  const DeviceInfo device = std::get<DeviceInfo>(decode_reply(link_.call(kOpen, std::move(arguments))).result);
  if (!device.emulated) require_usable(device);  // the code is compiled here, and runs there
  device_ = device;
  return device;
}

Reply RemoteCard::ask(const Request& request) {
  device();
  Request abbreviated = request;
  images_.abbreviate(abbreviated);
  Message arguments = encode(abbreviated);
  spdlog::debug("relaying a request of {} bytes", arguments.front().size());
  return decode_reply(link_.call(kAsk, std::move(arguments)));
}

}  // namespace hone
