// The worker: the only process besides the emulator's runners in which a candidate runs.
#include "evaluate/internal.h"

#include <algorithm>
#include <list>

#include "compile/job.h"
#include "device/arguments.h"
#include "evaluate/cards.h"
#include "evaluate/protocol.h"
#include "evaluate/slurm/agent.h"
#include "judge/requests.h"
#include "support/error.h"
#include "support/process.h"
#include "support/sandbox.h"

namespace hone {
namespace {

class WorkerProcess {
 public:
  explicit WorkerProcess(Channel& parent) : parent_(parent) {}

  Reply open(const Setup& setup) {
    rules_ = setup.rules;
    device_ = setup.emulated ? open_emulator(setup.limits, setup.card) : open_gpu();
    if (setup.torch) torch_.emplace(setup.python, rules_.contract, *setup.torch, !setup.emulated);
    // The emulator's runners cap themselves, and could not map their sanitizer under an inherited cap.
    if (!setup.emulated) cap_resources(setup.limits.memory_bytes);
    if (!setup.measure_ceilings) return {.device = device_->info()};
    const std::optional<FileLock> lock = lock_device();
    return {.device = device_->measure_ceilings()};
  }

  void answer(const Request& request, Reply& reply) {
    const std::optional<FileLock> lock = lock_device();
    if (request.verb == Verb::survey || request.verb == Verb::plan) return survey(request, reply);

    Harness harness(
        *device_, rules_, load(request.problem, Party::hone),
        [this](Party party, const std::string& what) { announce(party, what); }, torch_ ? &*torch_ : nullptr);
    Contestant& contestant = load(request.program, request.party);
    if (request.verb == Verb::race) {
      // The same program on both sides is still two modules, as two candidates would be.
      Contestant* champion = request.champion ? &load(*request.champion, Party::champion) : nullptr;
      reply.race = race(harness, contestant, champion, request.cases, request.stage);
    } else if (request.verb == Verb::apply) {
      const Case& input = request.cases.at(0);
      reply.tensors = harness.apply(contestant, input.shape, request.tensors);
      reply.cases.push_back({input, harness.assess(input.shape, request.tensors, reply.tensors)});
    } else if (request.verb == Verb::exercise) {
      for (const Case& input : request.cases) harness.exercise(contestant, input);
    } else {
      for (const Case& input : request.cases) {
        reply.cases.push_back({input, harness.check(contestant, request.party, input).residuals});
        require_accuracy(reply.cases.back().residuals);
      }
    }
  }

  // A module that has failed may hold state that made it fail, or have lost its process.
  void forget_challengers() {
    loaded_.remove_if([](const Loaded& entry) { return entry.party == Party::challenger; });
  }

 private:
  struct Loaded {
    Party party;
    Contestant contestant;
  };
  static constexpr size_t kMostLoaded = 12;

  void announce(Party party, const std::string& what) { parent_.send(encode(Reply{Announcement{party, what}})); }

  // In /tmp whatever TMPDIR says, because every hone on the machine has to find it.
  std::optional<FileLock> lock_device() {
    if (device_->lock_name().empty()) return std::nullopt;
    announce(Party::waiting, "waiting for the GPU");
    FileLock lock = FileLock::acquire("/tmp/hone-" + device_->lock_name() + ".lock");
    announce(Party::hone, "starting");
    return lock;
  }

  Contestant& load(const Program& program, Party party) {
    const std::string binary = program.hash();
    const auto known = std::ranges::find_if(
        loaded_, [&](const Loaded& entry) { return entry.party == party && entry.contestant.binary() == binary; });
    if (known != loaded_.end()) {
      loaded_.splice(loaded_.begin(), loaded_, known);
    } else {
      announce(party, "loading");
      loaded_.push_front({party, Contestant(*device_, program)});
      if (loaded_.size() > kMostLoaded) loaded_.pop_back();
    }
    return loaded_.front().contestant;
  }

  void survey(const Request& request, Reply& reply) {
    announce(request.party, "loading");
    const std::unique_ptr<Module> module = device_->load(request.program);
    for (const PlanRequest& asked : request.plans) {
      announce(request.party, asked.role == Role::solve ? "planning " + to_string(Shape{asked.values}) : "planning");
      const Words words = module->plan(encode_request(asked, device_->info()));
      if (request.verb == Verb::plan) reply.tensors.emplace_back(as_text(words));
      const Plan plan = decode_plan(words);
      reply.surveys.push_back(plan.declined ? Survey() : plan.kernels());
    }
  }

  Channel& parent_;
  Rules rules_;
  std::unique_ptr<Device> device_;
  std::optional<TorchReference> torch_;
  std::list<Loaded> loaded_;  // the most recently used first
};

int serve_worker() {
  Channel parent = parent_channel();
  WorkerProcess worker(parent);
  die_with_parent();
  bool emulated = false;
  for (bool first = true; std::optional<Message> message = parent.receive(); first = false) {
    Reply reply;
    try {
      if (first) {
        const Setup setup = decode_setup(*message);
        emulated = setup.emulated;
        reply = worker.open(setup);
      } else {
        worker.answer(decode_request(std::move(*message)), reply);
      }
    } catch (const Fault& fault) {
      // What the emulator cannot judge it never will, but a GPU that fails may recover or have a neighbour.
      reply.failure = {fault.outcome, fault.what(), fault.log, fault.outcome == Outcome::inconclusive && !emulated};
    } catch (const PythonError& error) {
      reply.failure = {Outcome::inconclusive, error.what()};
    } catch (const std::exception& error) {
      reply.failure = {Outcome::inconclusive, error.what(), "", !first};
    }
    parent.send(encode(reply));
    if (reply.failure) worker.forget_challengers();
  }
  return 0;
}

}  // namespace

std::optional<int> serve_internal_role(int argc, char** argv) {
  if (argc != 3 || std::string_view(argv[1]) != "internal") return std::nullopt;
  const std::string_view role = argv[2];
  if (role == "compile") return serve_compile();
  if (role == "emulate") return serve_emulation();
  if (role == "worker") return serve_worker();
  if (role == "count-cards") return serve_card_count();
  if (role == "agent") return slurm::serve_agent();
  return std::nullopt;
}

}  // namespace hone
