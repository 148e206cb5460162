#include "device/gpu/shared_poisoner.h"

#include <array>

namespace hone::gpu {
namespace {

constexpr unsigned kThreads = 1024;

// A block takes all of a multiprocessor's shared memory, so the first wave reaches each. The second is a margin.
constexpr int kWaves = 2;

constexpr const char* kFillShared = R"(
.version 7.0
.target sm_80
.address_size 64
.extern .shared .align 16 .b8 everything[];
.entry fill_shared(.param .u32 word, .param .u32 bytes) {
  .reg .u32 value, start, place, end, step;
  .reg .pred more;
  ld.param.u32 value, [word];
  ld.param.u32 end, [bytes];
  mov.u32 start, everything;
  add.u32 end, end, start;
  mov.u32 place, %tid.x;
  mad.lo.u32 place, place, 4, start;
  mov.u32 step, %ntid.x;
again:
  st.volatile.shared.u32 [place], value;
  mad.lo.u32 place, step, 4, place;
  setp.lt.u32 more, place, end;
  @more bra again;
  ret;
})";

}  // namespace

SharedPoisoner::SharedPoisoner(const DeviceInfo& card)
    : blocks_(static_cast<unsigned>(kWaves * card.multiprocessors)), bytes_(static_cast<unsigned>(card.shared_bytes)) {
  constexpr std::string_view kDoing = "loading the kernel that poisons shared memory";
  CUmodule module = nullptr;
  check(driver().cuModuleLoadData(&module, kFillShared), kDoing);
  check(driver().cuModuleGetFunction(&kernel_, module, "fill_shared"), kDoing);
  check(driver().cuFuncSetAttribute(kernel_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(bytes_)),
        kDoing);
}

void SharedPoisoner::enqueue() {
  // In a fixed order, each step of a plan with three steps would always meet the same poison.
  unsigned word = 0x01010101U * kSharedPoisons.at(random_() % kSharedPoisons.size());
  std::array<void*, 2> arguments{&word, &bytes_};
  const CUlaunchConfig config{blocks_, 1, 1, kThreads, 1, 1, bytes_};
  check(driver().cuLaunchKernelEx(&config, kernel_, arguments.data(), nullptr), "poisoning shared memory");
}

}  // namespace hone::gpu
