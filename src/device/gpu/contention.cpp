#include "device/gpu/contention.h"

#include <array>

#include "executor/arguments.h"

namespace hone::gpu {
namespace {

// A turn lasts about 2 ms, so a watch spans at least one change of turns.
constexpr uint64_t kWatchNanoseconds = 5'000'000;
constexpr uint64_t kLongestInnocentJump = 200'000;

constexpr const char* kWatchClock = R"(
.version 7.0
.target sm_75
.address_size 64
.entry watch_clock(.param .u64 result, .param .u64 duration) {
  .reg .u64 address, end, before, now, jump, longest;
  .reg .pred more;
  ld.param.u64 address, [result];
  ld.param.u64 end, [duration];
  mov.u64 now, %globaltimer;
  add.u64 end, end, now;
  mov.u64 longest, 0;
again:
  mov.u64 before, now;
  mov.u64 now, %globaltimer;
  sub.u64 jump, now, before;
  max.u64 longest, longest, jump;
  setp.lt.u64 more, now, end;
  @more bra again;
  st.u64 [address], longest;
  ret;
})";

}  // namespace

ContentionProbe::ContentionProbe() {
  CUmodule module = nullptr;
  if (driver().cuModuleLoadData(&module, kWatchClock) != CUDA_SUCCESS) return;
  check(driver().cuModuleGetFunction(&kernel_, module, "watch_clock"), "loading the probe for other processes");
}

bool ContentionProbe::is_contended(Device& device) const {
  if (kernel_ == nullptr) return false;
  Allocation longest = device.allocate(sizeof(uint64_t));
  uint64_t duration = kWatchNanoseconds;
  std::array<void*, 2> arguments{&longest.span.address, &duration};
  const CUlaunchConfig one_thread{1, 1, 1, 1, 1, 1};
  check(driver().cuLaunchKernelEx(&one_thread, kernel_, arguments.data(), nullptr), "looking for other processes");
  return from_text<uint64_t>(device.download(longest.span)).front() > kLongestInnocentJump;
}

}  // namespace hone::gpu
