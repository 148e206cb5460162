#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/program.h"
#include "core/settings.h"
#include "executor/planner.h"

namespace hone {

// Frees its memory, and must not outlive its device.
struct Allocation {
  Span span;
  std::shared_ptr<void> owner;
};

// As any float type these bytes are NaN, which min() and max() swallow, then a huge number, and then its negative.
constexpr std::array<uint8_t, 3> kSharedPoisons{0xFF, 0x7B, 0xFB};

// A piece of code, and how much of a kernel's time it takes.
struct Hotspot {
  std::vector<std::string> places;  // each as "file:line": where it comes from, and then the calls that lead there
  uint64_t cost = 0;
  std::map<std::string, uint64_t> stalls;  // the parts of the cost, by what a GPU's warps waited for
};

// In cycles of warps on a GPU, and in loads, stores and branches on the emulator.
struct Costs {
  std::vector<uint64_t> phases;   // kMostPhases for each step
  std::vector<Hotspot> hotspots;  // of one kernel, on the emulator
};

// A program on a device. Whatever the program does wrong throws a Fault.
class Module : public Planner {
 public:
  // Makes the calls back to back, and returns how long they took together. A `cold` run starts with an empty L2.
  virtual Micros run(const Schedule& schedule, std::span<const Bindings> calls, bool cold) = 0;

  // For calls that are checked and not timed: each block finds poison in its shared memory. The emulator always has it.
  virtual Micros run_poisoned(const Schedule& schedule, std::span<const Bindings> calls) {
    return run(schedule, calls, false);
  }

  // One call, with a time for each step.
  virtual std::vector<Micros> profile(const Schedule& schedule, const Bindings& call) = 0;

  // One call of a program from Compiler::instrument(). The hotspots are those of `kernel`.
  virtual Costs costs(const Schedule& schedule, const Bindings& call, const std::string& kernel) = 0;
};

// Something that runs plans. Operations take effect in order.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;

  // What processes lock to have the device to themselves. Empty if they do not disturb each other.
  [[nodiscard]] virtual std::string lock_name() const = 0;

  virtual DeviceInfo measure_ceilings() = 0;
  virtual int clock_mhz() = 0;  // 0 if unknown

  // Whether another process is running work on it at this moment.
  virtual bool is_contended() { return false; }

  // Fills the shared memory of every multiprocessor with one of kSharedPoisons.
  virtual void poison_shared_memory() {}

  virtual Allocation allocate(size_t bytes) = 0;
  virtual void fill(Span memory, uint8_t byte) = 0;
  virtual void copy(Span to, Span from) = 0;
  virtual void upload(Span to, std::string_view bytes) = 0;
  virtual std::string download(Span from) = 0;

  virtual std::unique_ptr<Module> load(const Program& program) = 0;
};

// The first visible GPU. Throws NoGpuError without a driver or a card, and a plain Error if the card cannot be used.
std::unique_ptr<Device> open_gpu();

int count_gpus();  // that are visible; none without a driver

// Plans see the properties of `card`. What kernels print goes to this process's standard output, as on a GPU.
std::unique_ptr<Device> open_emulator(const Limits& limits, const DeviceInfo& card = board_card("H100"));

// The process in which the emulator runs one program.
int serve_emulation();

}  // namespace hone
