#include <fmt/core.h>

#include <bit>
#include <cstdio>
#include <cstring>

#include "compile/host_compiler.h"
#include "core/outcome.h"
#include "device/emulator/cost_meter.h"
#include "device/emulator/printer.h"
#include "device/emulator/report.h"
#include "device/emulator/stack.h"
#include "executor/arguments.h"
#include "support/error.h"
#include "support/process.h"
#include "support/text.h"

namespace hone {
namespace {

// A process holds a buffer up to this many times: itself, in a request, in a reply, and as it was before a step.
constexpr size_t kCopies = 4;

constexpr size_t kMostHotspotBytes = 16 * kMiB;

char* host_pointer(Span span) { return std::bit_cast<char*>(span.address); }

Environment runner_environment() {
  Environment environment = scrubbed_environment();
  environment["LD_PRELOAD"] = join(host_compiler().sanitizers, ":");
  environment["ASAN_OPTIONS"] =
      "detect_leaks=0:handle_sigill=1:handle_abort=1:allocator_may_return_null=1:redzone=256:quarantine_size_mb=16:"
      "malloc_context_size=0:print_legend=0:detect_odr_violation=0:alloc_dealloc_mismatch=0";
  return environment;
}

class EmulatedModule : public Module {
 public:
  EmulatedModule(Program program, const Limits& limits)
      : program_(std::move(program)), runner_(internal_command("emulate"), runner_environment()) {
    Message request{"load", std::to_string(limits.memory_bytes)};
    request.insert(request.end(), program_.images.begin(), program_.images.end());
    ask(request, 0, 0);
  }

  Words plan(const Words& request) override {
    return from_text<int64_t>(ask({"plan", std::string(as_text(request))}, 1, kPlanWordLimit * sizeof(int64_t))[0]);
  }

  KernelTraits traits(const std::string& name) override {
    if (const auto known = traits_.find(name); known != traits_.end()) return known->second;
    const CompiledKernel& kernel = program_.kernel(name);
    const Message reply =
        ask({"kernel", name, std::to_string(kernel.image), kernel.symbol, kernel.signature_symbol}, 1, 0);
    // A multiprocessor has four banks of 16,384 registers, and gives them to warps in units of eight for each lane.
    const int registers = std::max(64, (kernel.usage.registers + 7) / 8 * 8);
    return traits_[name] = {decode_signature(reply[0]), int64_t{16384 / (32 * registers)} * 128,
                            kernel.usage.shared_bytes, kernel.usage.registers, kernel.usage.waits_for_previous_step};
  }

  Micros run(const Schedule& schedule, std::span<const Bindings> calls, bool /*cold*/) override {
    const Seconds before = runner_.cpu_time();
    for (const Bindings& call : calls) profile(schedule, call);
    return runner_.cpu_time() - before;
  }

  std::vector<Micros> profile(const Schedule& schedule, const Bindings& call) override {
    refuse_large_stacks(schedule.plan);
    Message request{"run", std::to_string(calls_++), std::string(as_text(schedule.words)), std::string(as_text(call))};
    size_t bytes = schedule.plan.steps.size() * sizeof(Micros);
    for (const Span& buffer : call) bytes += request.emplace_back(host_pointer(buffer), buffer.bytes).size();
    const Message reply = ask(request, 1 + call.size(), bytes);
    for (size_t i = 0; i < call.size(); ++i) reply[1 + i].copy(host_pointer(call[i]), call[i].bytes);
    std::vector<Micros> times = from_text<Micros>(reply[0]);
    times.resize(schedule.plan.steps.size());
    return times;
  }

  Costs costs(const Schedule& schedule, const Bindings& call, const std::string& kernel) override {
    ask({"meter", kernel}, 0, 0);
    profile(schedule, call);
    const size_t sums = schedule.plan.steps.size() * kMostPhases;
    const Message reply = ask({"costs"}, 2, sums * sizeof(uint64_t) + kMostHotspotBytes);
    Costs costs{from_text<uint64_t>(reply[0]), emulator::read_hotspots(reply[1])};
    costs.phases.resize(sums);
    return costs;
  }

 private:
  // Nothing would notice that a thread has outgrown a stack without a guard.
  void refuse_large_stacks(const Plan& plan) const {
    using emulator::StackAllocator;
    for (const Step& step : plan.steps) {
      const auto* launch = std::get_if<Launch>(&step);
      if (launch == nullptr || !launch->cooperative) continue;
      const auto threads = static_cast<size_t>(volume(launch->grid) * volume(launch->block));
      const auto bytes = static_cast<size_t>(program_.kernel(launch->kernel).usage.stack_bytes);
      if (threads > StackAllocator::kGuardedStacks && bytes > StackAllocator::kSmallBytes / 8) {
        throw Fault(
            Outcome::inconclusive,
            fmt::format("the emulator cannot run {} threads together with {} bytes of stack each", threads, bytes));
      }
    }
  }

  // The next message that is not printed text.
  std::optional<Message> receive(size_t bytes) {
    for (size_t printed = 0;;) {
      std::optional<Message> message = runner_.channel().receive(kForever, bytes + emulator::kMostPrintedBytes);
      if (!message || message->size() != 2 || message->front() != emulator::kPrinted) return message;
      printed += message->back().size();
      if (printed > emulator::kMostPrintedBytes) continue;
      std::fwrite(message->back().data(), 1, message->back().size(), stdout);
      std::fflush(stdout);
    }
  }

  // The runner holds untrusted code, so a reply is only ever data of the expected size, or a failure.
  Message ask(const Message& request, size_t values, size_t bytes) {
    runner_.channel().send(request);
    std::optional<Message> reply = receive(bytes + 4096);
    if (reply && reply->size() == values + 1 && reply->front() == "ok") {
      reply->erase(reply->begin());
      return std::move(*reply);
    }
    const auto [ending, was_killed] = runner_.end();
    if (!reply && was_killed) throw Error("the emulator's process was {}", ending);
    const std::string report = clip(runner_.take_output(), 4096);
    if (reply && reply->size() == 2) {
      const std::optional<Outcome> outcome = parse_outcome(reply->front());
      if (outcome == Outcome::timeout || outcome == Outcome::inconclusive || outcome == Outcome::crashed) {
        throw Fault(*outcome, normalize_text(reply->back()), report);
      }
    }
    throw Fault(Outcome::crashed, emulator::summarize_report(report, ending), report);
  }

  Program program_;
  Child runner_;
  std::map<std::string, KernelTraits> traits_;
  int64_t calls_ = 0;
};

class Emulator : public Device {
 public:
  Emulator(const Limits& limits, DeviceInfo card) : limits_(limits), info_(std::move(card)) {
    info_.name = "emulator";
    info_.emulated = true;
    info_.memory_bytes = static_cast<int64_t>(limits.memory_bytes / kCopies);
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::string lock_name() const override { return ""; }
  DeviceInfo measure_ceilings() override { return info_; }
  int clock_mhz() override { return 0; }

  Allocation allocate(size_t bytes) override {
    if (bytes > static_cast<size_t>(info_.memory_bytes) - allocated_) {
      throw Fault(Outcome::inconclusive,
                  fmt::format("the buffers of this shape take over {} MiB, which is all that the emulator has with "
                              "limits.memory_mb at {}; use a smaller shape, or raise that limit",
                              static_cast<size_t>(info_.memory_bytes) / kMiB, limits_.memory_bytes / kMiB));
    }
    const std::shared_ptr<std::string> memory(new std::string(bytes, '\0'), [this](const std::string* freed) {
      allocated_ -= freed->size();
      delete freed;
    });
    allocated_ += bytes;
    return {{std::bit_cast<uint64_t>(memory->data()), bytes}, memory};
  }

  void fill(Span memory, uint8_t byte) override { std::memset(host_pointer(memory), byte, memory.bytes); }
  void copy(Span to, Span from) override { std::memcpy(host_pointer(to), host_pointer(from), from.bytes); }
  void upload(Span to, std::string_view bytes) override { bytes.copy(host_pointer(to), bytes.size()); }
  std::string download(Span from) override { return {host_pointer(from), from.bytes}; }

  std::unique_ptr<Module> load(const Program& program) override {
    return std::make_unique<EmulatedModule>(program, limits_);
  }

 private:
  Limits limits_;
  DeviceInfo info_;
  size_t allocated_ = 0;
};

}  // namespace

std::unique_ptr<Device> open_emulator(const Limits& limits, const DeviceInfo& card) {
  return std::make_unique<Emulator>(limits, card);
}

}  // namespace hone
