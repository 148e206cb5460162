#pragma once

// The relay lets an orchestrator use a card of another machine, whether Slurm or ssh made the connection. The process
// at the far end is the agent. It supervises workers as an orchestrator does its own, so a CUDA fault costs a worker
// and not the connection, and it keeps their deadlines, so a slow network is never a candidate's fault.

#include "pool/endpoint.h"
#include "pool/relay/image_cache.h"
#include "pool/relay/link.h"

namespace hone {

// The agent's end. It returns when the connection closes: false if its last call had failed.
bool serve_relay(Link& link);

struct RemoteMachine {
  int cards = 0;  // that the driver shows; they are not counted for the emulator
  bool has_sandbox = false;
};

RemoteMachine describe_machine(Link& link, bool emulated);

// The path of that machine's own Python. Throws Error if it has none, or none with PyTorch.
std::string find_remote_torch(Link& link);

// One card of the agent's machine, by its place among the visible ones. A link serves one at a time. If the setup needs
// a Python and names none, the agent finds its own.
class RemoteCard : public Endpoint {
 public:
  RemoteCard(Link& link, Setup setup, int index) : link_(link), setup_(std::move(setup)), index_(index) {}

  DeviceInfo device() override;
  Reply ask(const Request& request) override;

 private:
  Link& link_;
  Setup setup_;
  int index_;
  std::optional<DeviceInfo> device_;
  ImageCache images_;
};

}  // namespace hone
