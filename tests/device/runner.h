#pragma once

#include <gmock/gmock.h>

#include "compile/compiler.h"
#include "core/includes.h"
#include "executor/arguments.h"
#include "executor/schedule.h"
#include "measure/requests.h"
#include "support/paths.h"
#include "tests/fixture/judge.h"
#include "tests/fixture/square.h"

namespace hone::test {

// A file of tests/device/kernels, or else the source itself, with the headers that it includes.
inline Candidate self_checking(const std::string& file, const KnobValues& knobs = {}, const Headers& headers = {}) {
  const fs::path folder = data_root() / "tests/device/kernels";
  Headers available = square_problem().headers;
  available["expect.cuh"] = read_text(folder / "expect.cuh");
  return with_headers({file.ends_with(".cu") ? read_text(folder / file) : file, knobs, headers}, available);
}

// Runs a kernel that is written with expect.cuh straight on a device, with no judge.
class KernelRunner {
 public:
  KernelRunner(const std::string& device, const Candidate& candidate)
      : device_(device == "gpu" ? open_gpu() : open_emulator({})) {
    const DeviceInfo& info = device_->info();
    const Compiler compiler(square_problem().headers, {info.architecture(), info.emulated}, shared_cache(), {});
    const PlanRequest request = solve_request({{1, kSize}});
    Build build = compiler.compile_plan(candidate);
    compiler.compile_kernels(build,
                             decode_plan(device_->load(build.program)->plan(encode_request(request, info))).kernels());
    module_ = device_->load(build.program);
    schedule_ = make_schedule(info, *module_, request, {{kBytes, true}, {kBytes, false}});
  }

  // The output of one call.
  std::vector<int> call() {
    const Allocation input = device_->allocate(kBytes), output = device_->allocate(kBytes);
    module_->run_poisoned(schedule_, std::vector<Bindings>{{input.span, output.span}});
    return from_text<int>(device_->download(output.span));
  }

  // In two calls, since the emulator takes the threads in both orders. Zero if every EXPECT has held.
  int failed_line() { return std::max(call().front(), call().front()); }

 private:
  static constexpr int kSize = 16;
  static constexpr size_t kBytes = sizeof(int) * kSize * kSize;

  std::unique_ptr<Device> device_;
  std::unique_ptr<Module> module_;
  Schedule schedule_;
};

// Matches a function that throws a Fault with that outcome, and a detail that holds `part`.
inline auto faults(Outcome outcome, const std::string& part) {
  return testing::Throws<Fault>(testing::AllOf(testing::Field(&Fault::outcome, outcome),
                                               testing::Property(&Fault::what, testing::HasSubstr(part))));
}

}  // namespace hone::test
