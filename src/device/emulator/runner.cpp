// The sandboxed process that holds one emulated program. It gets copies of the buffers of one call and sends them back,
// so the code that it runs can reach neither the checker nor the original inputs.
//
//   load    the memory cap, then the images
//   plan    the request's words
//   kernel  its name, image, entry symbol and signature symbol
//   run     the number of the call, the plan's words, its bindings, then the buffers' contents
//   meter   a kernel's name. The costs of the next run are counted
//   costs   nothing. It gets those costs
//
// A reply is "ok" and its values, or an outcome and its detail. What the code prints comes before it: see printer.h.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstring>
#include <deque>
#include <map>

#include "device/emulator/gemm.h"
#include "device/emulator/late_writes.h"
#include "device/emulator/printer.h"
#include "device/emulator/scheduler.h"
#include "executor/arguments.h"
#include "support/error.h"
#include "support/library.h"
#include "support/paths.h"
#include "support/process.h"
#include "support/sandbox.h"

namespace hone {
namespace emulator {
namespace {

Channel& parent() {
  static Channel channel = parent_channel();
  return channel;
}

View view_of(const TensorMap& map, const Bindings& call) {
  View view{.base = std::bit_cast<const char*>(address_of(map.base, call)),
            .rank = static_cast<short>(map.sizes.size()),
            .element_bytes = static_cast<short>(traits(map.base.element).bytes),
            .swizzle = static_cast<short>(map.swizzle)};
  std::ranges::copy(map.sizes, view.sizes);
  std::ranges::copy(map.strides, view.strides);
  std::ranges::transform(map.box, view.box, [](int64_t size) { return static_cast<short>(size); });
  return view;
}

class Runner {
 public:
  Message answer(const Message& request) {
    const std::string& verb = request.at(0);
    if (verb == "load") return load(request);
    if (verb == "plan") return plan(request);
    if (verb == "meter") return start_meter(request);
    if (verb == "costs") return read_meter();
    return verb == "kernel" ? kernel(request) : run(request);
  }

 private:
  struct Image {
    SharedLibrary library;
    Runtime* runtime;
    SharedVariables variables;
  };

  struct Kernel {
    void (*entry)(void**);
    const Image* image;
    std::vector<Parameter> parameters;
    bool reports_waits = false;  // a kernel's own version of wait_for_previous_step() may do nothing here
  };

  Message load(const Message& request) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    cap_resources(std::stoull(request.at(1)));
    // Before loading, which runs the candidate's constructors. The sanitizer names no line unless it can read hone too.
    enter_sandbox({.readable = {own_executable()}});
    for (size_t i = 2; i < request.size(); ++i) {
      const int file = memfd_create("candidate", 0);  // stays open for the sanitizer, which reads line numbers from it
      if (write(file, request[i].data(), request[i].size()) != std::ssize(request[i])) {
        throw Error("cannot load the emulated code: {}", std::strerror(errno));
      }
      const SharedLibrary library({fmt::format("/proc/self/fd/{}", file)});
      auto* runtime = library.symbol<Runtime*>("hone_runtime");
      connect(*runtime);
      images_.push_back({library, runtime, find_shared_variables(request[i], runtime)});
    }
    return {"ok"};
  }

  Message plan(const Message& request) {
    const Words asked = from_text<int64_t>(request.at(1));
    const auto entry = images_.at(0).library.symbol<void (*)(int64_t*, const int64_t*)>("hone_plan_entry");
    const Launch one_thread{"the plan", {1, 1, 1}, {1, 1, 1}, {1, 1, 1}};
    run_grid({one_thread, *images_[0].runtime, images_[0].variables, [&] { entry(words_.get(), asked.data()); }});
    return {"ok", std::string(as_text(Words(words_.get(), words_.get() + std::min<size_t>(*words_, kPlanWordLimit))))};
  }

  Message kernel(const Message& request) {
    const Image& image = images_.at(std::stoul(request.at(2)));
    const std::string signature(image.library.symbol<const char*>(request.at(4)), kSignatureBytes);
    kernels_[request[1]] = {image.library.symbol<void (*)(void**)>(request[3]), &image, decode_signature(signature)};
    return {"ok", signature};
  }

  Message start_meter(const Message& request) {
    meter_ = std::make_unique<CostMeter>(request.at(1));
    return {"ok"};
  }

  Message read_meter() {
    const std::unique_ptr<CostMeter> meter = std::move(meter_);
    return {"ok", std::string(as_text(meter->phases())), meter->hotspots()};
  }

  void launch(const Launch& step, const Bindings& call, size_t number, LateWrites* late) {
    struct alignas(64) Slot {
      std::array<uint64_t, 16> bits;  // as large as a tensor map
    };
    static_assert(sizeof(View) <= sizeof(Slot));
    Kernel& kernel = kernels_.at(step.kernel);
    std::vector<Slot> slots(step.arguments.size());
    std::vector<void*> pointers;
    for (size_t i = 0; i < slots.size(); ++i) {
      const Argument& argument = step.arguments[i];
      if (const auto* map = std::get_if<TensorMap>(&argument)) {
        const View view = view_of(*map, call);
        std::memcpy(slots[i].bits.data(), &view, sizeof view);
      } else {
        slots[i].bits[0] = argument_bits(argument, kernel.parameters[i], call);
      }
      pointers.push_back(&slots[i]);
    }
    const auto on_wait = [&](bool for_previous_step) {
      kernel.reports_waits = kernel.reports_waits || for_previous_step;
      if (late != nullptr) late->land();
    };
    run_grid({step, *kernel.image->runtime, kernel.image->variables, [&] { kernel.entry(pointers.data()); }, number,
              on_wait, meter_.get()});
    if (late != nullptr) late->land();
  }

  [[nodiscard]] bool starts_early(const Step& step) const {
    const auto* next = std::get_if<Launch>(&step);
    return next != nullptr && next->dependent && !next->cooperative && kernels_.at(next->kernel).reports_waits;
  }

  std::vector<Micros> run_steps(const std::vector<Step>& steps, const Bindings& call, size_t number) {
    std::vector<Micros> times;
    std::unique_ptr<LateWrites> of_previous;
    for (size_t i = 0; i < steps.size(); ++i) {
      if (meter_) meter_->start_step(steps[i]);
      const auto start = Clock::now();
      const bool is_overlapped = i + 1 < steps.size() && starts_early(steps[i + 1]);
      std::unique_ptr<LateWrites> of_this = is_overlapped ? std::make_unique<LateWrites>(call) : nullptr;
      if (of_previous) of_previous->hold_back();
      if (const auto* gemm = std::get_if<Gemm>(&steps[i])) {
        multiply(*gemm, call);
      } else {
        launch(std::get<Launch>(steps[i]), call, number, of_previous.get());
      }
      of_previous = std::move(of_this);
      times.emplace_back(Clock::now() - start);
    }
    return times;
  }

  Message run(const Message& request) {
    // Each buffer is an allocation of its exact size, so that the sanitizer sees any access outside it.
    std::vector<std::unique_ptr<void, decltype(&std::free)>> buffers;
    Bindings call = from_text<Span>(request.at(3));
    std::map<Span, uint64_t> copies;  // a tensor that is written in place is bound twice
    for (size_t i = 0; i < call.size(); ++i) {
      if (call[i].bytes == 0) continue;  // a scalar, or nothing to reach
      uint64_t& copy = copies[call[i]];
      if (copy == 0) {
        const std::string& content = request.at(4 + i);
        void* memory = nullptr;
        if (posix_memalign(&memory, 256, content.size()) != 0) throw Error("the emulator is out of memory");
        buffers.emplace_back(std::memcpy(memory, content.data(), content.size()), std::free);
        copy = std::bit_cast<uint64_t>(memory);
      }
      call[i].address = copy;
    }
    const std::vector<Micros> times =
        run_steps(decode_plan(from_text<int64_t>(request.at(2))).steps, call, std::stoul(request.at(1)));
    Message reply{"ok", std::string(as_text(times))};
    for (const Span& buffer : call) reply.emplace_back(std::bit_cast<const char*>(buffer.address), buffer.bytes);
    return reply;
  }

  std::deque<Image> images_;
  std::map<std::string, Kernel> kernels_;
  std::unique_ptr<CostMeter> meter_;
  std::unique_ptr<int64_t, decltype(&std::free)> words_{static_cast<int64_t*>(std::calloc(kPlanWordLimit, 8)),
                                                        std::free};
};

}  // namespace

void give_up(Outcome outcome, const std::string& detail) {
  finish_printing();
  parent().send({to_string(outcome), detail});
  _exit(1);
}

}  // namespace emulator

int serve_emulation() {
  emulator::Runner runner;
  emulator::print_through(emulator::parent());
  try {
    while (const std::optional<Message> request = emulator::parent().receive()) {
      const Message reply = runner.answer(*request);
      emulator::finish_printing();
      emulator::parent().send(reply);
    }
  } catch (const std::exception& error) {
    emulator::give_up(Outcome::inconclusive, fmt::format("the emulator failed: {}", error.what()));
  }
  return 0;
}

}  // namespace hone
