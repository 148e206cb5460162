// The worker: the only process besides the emulator's runners in which a candidate runs.
#include "worker/serve.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <list>

#include "core/no_gpu_error.h"
#include "executor/arguments.h"
#include "measure/requests.h"
#include "support/error.h"
#include "support/process.h"
#include "support/sandbox.h"
#include "support/text.h"
#include "worker/protocol.h"

namespace hone {
namespace {

// Moves what this process prints in its lifetime to a reply, however it ends. Standard output is the log of a Child.
class PrintCapture {
 public:
  PrintCapture(Reply& reply, std::string during) : reply_(reply), during_(std::move(during)) {}
  PrintCapture(const PrintCapture&) = delete;
  ~PrintCapture() {
    std::fflush(stdout);
    std::string text(kMostBytes, '\0');
    const ssize_t size = pread(STDOUT_FILENO, text.data(), text.size(), 0);
    if (size <= 0 || ftruncate(STDOUT_FILENO, 0) != 0) return;
    text.resize(static_cast<size_t>(size));
    reply_.printed.push_back({during_, normalize_text(text)});
  }

 private:
  static constexpr size_t kMostBytes = 16 << 10;

  Reply& reply_;
  std::string during_;
};

class WorkerProcess {
 public:
  explicit WorkerProcess(Channel& parent) : parent_(parent) {}

  Reply open(const Setup& setup) {
    rules_ = setup.rules;
    device_ = setup.emulated ? open_emulator(setup.limits, setup.card) : open_gpu();
    if (setup.torch) torch_.emplace(setup.python, rules_.contract, *setup.torch, !setup.emulated);
    // The emulator's runners cap themselves, and could not map their sanitizer under an inherited cap.
    if (!setup.emulated) cap_resources(setup.limits.memory_bytes);
    if (!setup.measure_ceilings) return {.result = device_->info()};
    const std::optional<FileLock> lock = lock_device();
    return {.result = device_->measure_ceilings()};
  }

  void answer(const Request& request, Reply& reply) {
    const std::optional<FileLock> lock = lock_device();
    std::visit([&](const auto& asked) { serve(asked, reply); }, request);
  }

  // A module that has failed may hold state that made it fail, or have lost its process.
  void forget_challengers() {
    loaded_.remove_if([](const Loaded& entry) { return entry.party == Party::challenger; });
  }

 private:
  struct Loaded {
    Party party;
    LoadedProgram program;
  };
  static constexpr size_t kMostLoaded = 12;
  static constexpr size_t kCallsToCompile = 30;  // torch.compile may take as long as that many calls may

  void announce(Party party, const std::string& what, size_t calls = 1) {
    parent_.send(encode(Announcement{party, what, calls}));
  }

  // In /tmp whatever TMPDIR says, because every hone on the machine has to find it.
  std::optional<FileLock> lock_device() {
    if (device_->lock_name().empty()) return std::nullopt;
    announce(Party::waiting, "waiting for the GPU");
    FileLock lock = FileLock::acquire("/tmp/hone-" + device_->lock_name() + ".lock");
    announce(Party::hone, "starting");
    return lock;
  }

  LoadedProgram& load(const Program& program, Party party) {
    const std::string binary = program.hash();
    const auto known = std::ranges::find_if(
        loaded_, [&](const Loaded& entry) { return entry.party == party && entry.program.binary() == binary; });
    if (known != loaded_.end()) {
      loaded_.splice(loaded_.begin(), loaded_, known);
    } else {
      announce(party, "loading");
      loaded_.push_front({party, LoadedProgram(*device_, program)});
      if (loaded_.size() > kMostLoaded) loaded_.pop_back();
    }
    return loaded_.front().program;
  }

  Harness harness_for(const Workload& work) {
    return {*device_, rules_, load(work.problem, Party::hone),
            [this](const auto&... announcement) { announce(announcement...); }, torch_ ? &*torch_ : nullptr};
  }

  Words run_plan(Module& module, Party party, const PlanRequest& plan) {
    announce(party, plan.role == Role::solve ? "planning " + to_string(Shape{plan.values}) : "planning");
    return module.plan(encode_request(plan, device_->info()));
  }

  void serve(const SurveyRequest& request, Reply& reply) {
    announce(request.party, "loading");
    const std::unique_ptr<Module> module = device_->load(request.program);
    auto& surveys = reply.result.emplace<SurveyRequest::Result>();
    for (const PlanRequest& asked : request.plans) {
      const Plan plan = decode_plan(run_plan(*module, request.party, asked));
      surveys.push_back(plan.declined ? Survey() : plan.kernels());
    }
  }

  void serve(const PlanWordsRequest& request, Reply& reply) {
    announce(Party::challenger, "loading");
    reply.result = run_plan(*device_->load(request.program), Party::challenger, request.plan);
  }

  void serve(const CheckRequest& request, Reply& reply) {
    const Workload& work = request.work;
    if (work.is_draft) forget_challengers();  // what a module has run decides the emulator's order and poison
    auto& results = reply.result.emplace<CheckRequest::Result>();
    Harness harness = harness_for(work);
    LoadedProgram& program = load(work.program, work.party);
    const LoadGeneral general = [&] { return request.general ? &load(*request.general, Party::hone) : nullptr; };
    for (const Case& input : work.cases) {
      std::optional<PrintCapture> capture;
      if (work.is_draft) {
        harness.repeat_seeds_of(input, work.draw);
        capture.emplace(reply, to_string(input));
      }
      results.push_back({input, harness.check(program, work.party, input, general).residuals});
      require_accuracy(results.back().residuals);
    }
  }

  void serve(const SpoilRequest& request, Reply& reply) {
    Harness harness = harness_for(request.work);
    reply.result = harness.spoil(load(request.work.program, request.work.party), request.work.cases);
  }

  void serve(const ExerciseRequest& request, Reply& /*reply*/) {
    Harness harness = harness_for(request.work);
    LoadedProgram& program = load(request.work.program, request.work.party);
    for (const Case& input : request.work.cases) {
      if (request.work.is_draft) harness.repeat_seeds_of(input);
      harness.exercise(program, input);
    }
  }

  void serve(const RaceRequest& request, Reply& reply) {
    Harness harness = harness_for(request.work);
    LoadedProgram& program = load(request.work.program, request.work.party);
    // The same program on both sides is still two modules, as two candidates would be.
    LoadedProgram* champion = request.champion ? &load(*request.champion, Party::champion) : nullptr;
    if (request.work.is_draft) harness.repeat_seeds_of(request.work.cases.at(0));
    reply.result = race(harness, program, champion, request.work.cases, request.stage);
  }

  void serve(const ApplyRequest& request, Reply& reply) {
    Harness harness = harness_for(request.work);
    const Case& input = request.work.cases.at(0);
    Applied applied{harness.apply(load(request.work.program, request.work.party), input.shape, request.inputs)};
    applied.check = {input, harness.assess(input.shape, request.inputs, applied.outputs)};
    reply.result = std::move(applied);
  }

  void serve(const StepsRequest& request, Reply& reply) {
    Harness harness = harness_for(request.work);
    LoadedProgram& program = load(request.work.program, request.work.party);
    const Case& input = request.work.cases.at(0);
    harness.repeat_seeds_of(input);
    harness.check(program, request.work.party, input);  // a first call also loads code
    reply.result = harness.profile(program, input);
  }

  void serve(const CostsRequest& request, Reply& reply) {
    Harness harness = harness_for(request.work);
    const Case& input = request.work.cases.at(0);
    harness.repeat_seeds_of(input);
    reply.result = harness.costs(load(request.work.program, request.work.party), input, request.kernel);
  }

  void serve(const BaselineRequest& request, Reply& reply) {
    announce(Party::hone, "timing PyTorch", kCallsToCompile);
    reply.result =
        torch_.value().time(request.input, timed_calls(rules_.contract, request.input.shape), request.compiled);
  }

  // These two are read from outside, by the tool that this worker then runs under.
  void serve(const SamplesRequest& request, Reply& reply) { serve(ExerciseRequest{request.work}, reply); }
  void serve(const CountersRequest& request, Reply& reply) { serve(ExerciseRequest{request.work}, reply); }

  Channel& parent_;
  Rules rules_;
  std::unique_ptr<Device> device_;
  std::optional<TorchReference> torch_;
  std::list<Loaded> loaded_;  // the most recently used first
};

}  // namespace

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
      reply.failure = {fault.outcome, fault.what(), fault.log, fault.outcome == Outcome::inconclusive && !emulated,
                       fault.cause};
    } catch (const NoGpuError& error) {
      reply.failure = {.detail = error.what(), .cause = Cause::no_gpu};
    } catch (const PythonError& error) {
      reply.failure = {Outcome::inconclusive, error.what()};
    } catch (const std::exception& error) {
      reply.failure = {Outcome::inconclusive, error.what(), "", !first};
    }
    if (reply.failure) worker.forget_challengers();
    std::fflush(stdout);  // or what a kernel has printed would count for a later request
    parent.send(encode(std::move(reply)));
  }
  return 0;
}

}  // namespace hone
