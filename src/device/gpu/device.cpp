#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "compile/toolkit.h"
#include "core/outcome.h"
#include "device/gpu/contention.h"
#include "device/gpu/module.h"
#include "device/gpu/shared_poisoner.h"
#include "executor/arguments.h"
#include "executor/blas.h"
#include "support/error.h"

namespace hone {
namespace gpu {
namespace {

// Reads the clock through NVML, where that is installed.
class ClockReader {
 public:
  explicit ClockReader(const std::string& bus) {
    try {
      const SharedLibrary nvml({"libnvidia-ml.so.1"});
      const auto find_card = nvml.symbol<int (*)(const char*, void**)>("nvmlDeviceGetHandleByPciBusId_v2");
      if (nvml.symbol<int (*)()>("nvmlInit_v2")() == 0 && find_card(bus.c_str(), &card_) == 0) {
        read_ = nvml.symbol<Read>("nvmlDeviceGetClockInfo");
      }
    } catch (const Error&) {
      read_ = nullptr;
    }
  }

  [[nodiscard]] int megahertz() const {
    constexpr int kMultiprocessorClock = 1;
    unsigned value = 0;
    return read_ != nullptr && read_(card_, kMultiprocessorClock, &value) == 0 ? static_cast<int>(value) : 0;
  }

 private:
  using Read = int (*)(void*, int, unsigned*);

  void* card_ = nullptr;
  Read read_ = nullptr;
};

template <typename Work>
Seconds best_time(const Work& work) {
  Micros best = Micros::max();
  for (int repeat = 0; repeat < 8; ++repeat) {
    Event start;
    Event end;
    work();  // keeps the GPU busy while the timed one is queued
    start.record();
    work();
    end.record();
    best = std::min(best, end.since(start));
  }
  return best;
}

class GpuDevice : public Device {
 public:
  GpuDevice() {
    const Driver& api = driver();
    check(api.cuDeviceGet(&card_, 0), "finding a GPU");
    info_ = describe_card(card_);
    CUcontext context = nullptr;
    check(api.cuDevicePrimaryCtxRetain(&context, card_), "opening the GPU");
    check(api.cuCtxSetCurrent(context), "opening the GPU");

    // Every call gets fresh buffers, so freed memory stays in the pool.
    CUmemoryPool pool = nullptr;
    auto keep = static_cast<cuuint64_t>(info_.memory_bytes / 3);
    check(api.cuDeviceGetDefaultMemPool(&pool, card_), "finding the memory pool");
    check(api.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep), "sizing the memory pool");

    std::array<char, 32> bus{};
    check(api.cuDeviceGetPCIBusId(bus.data(), bus.size(), card_), "locating the GPU");
    clock_.emplace(bus.data());
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  [[nodiscard]] std::string lock_name() const override {
    CUuuid id{};
    check(driver().cuDeviceGetUuid(&id, card_), "identifying the GPU");
    return fmt::format("gpu-{:02x}", fmt::join(std::bit_cast<std::array<uint8_t, 16>>(id), ""));
  }

  DeviceInfo measure_ceilings() override {
    DeviceInfo measured = info_;
    constexpr size_t kBytes = size_t{512} << 20;
    const Allocation from = allocate(kBytes);
    const Allocation to = allocate(kBytes);
    measured.bytes_per_second = 2 * kBytes / best_time([&] { copy(to.span, from.span); }).count();

    // Random halves near 1: products of constants draw less power, and run faster than any real ones.
    constexpr int64_t kSize = 4096;
    std::minstd_rand random;
    std::vector<uint16_t> halves(kSize * kSize / 4);
    for (uint16_t& half : halves) half = static_cast<uint16_t>((random() & 0x87FF) | 0x3800);
    for (size_t part = 0; part < 4; ++part) upload({from.span.address + part * 2 * halves.size()}, as_text(halves));
    const Operand in{{Element::f16, true, 0}, kSize};
    const Gemm gemm{kSize, kSize, kSize, 1, Compute::f32, 1, 0, in, in, {{Element::f16, false, 1}, kSize}};
    const Seconds time = best_time([&] { blas_.enqueue(gemm, {from.span, to.span}); });
    measured.flops_per_second = 2 * kSize * kSize * kSize / time.count();
    return measured;
  }

  int clock_mhz() override { return clock_->megahertz(); }

  bool is_contended() override {
    if (!probe_) probe_.emplace();
    return probe_->is_contended(*this);
  }

  void poison_shared_memory() override {
    if (!poisoner_) poisoner_.emplace(info_);
    poisoner_->enqueue();
  }

  Allocation allocate(size_t bytes) override {
    CUdeviceptr address = 0;
    check(driver().cuMemAllocAsync(&address, std::max<size_t>(bytes, 1), nullptr), "allocating GPU memory");
    return {{address, bytes}, {nullptr, [address](void*) { driver().cuMemFreeAsync(address, nullptr); }}};
  }

  void fill(Span memory, uint8_t byte) override {
    check(driver().cuMemsetD8Async(memory.address, byte, memory.bytes, nullptr), "filling GPU memory");
  }

  void copy(Span to, Span from) override {
    check(driver().cuMemcpyDtoDAsync(to.address, from.address, from.bytes, nullptr), "copying GPU memory");
  }

  void upload(Span to, std::string_view bytes) override {
    check(driver().cuMemcpyHtoD(to.address, bytes.data(), bytes.size()), "copying to the GPU");
  }

  std::string download(Span from) override {
    std::string bytes(from.bytes, '\0');
    check(driver().cuMemcpyDtoH(bytes.data(), from.address, from.bytes), "copying from the GPU");
    return bytes;
  }

  std::unique_ptr<Module> load(const Program& program) override {
    return std::make_unique<GpuModule>(*this, blas_, program);
  }

 private:
  CUdevice card_ = 0;
  DeviceInfo info_;
  Blas blas_{[] { return load_cuda_library("cublas"); }};
  std::optional<ClockReader> clock_;
  std::optional<ContentionProbe> probe_;
  std::optional<SharedPoisoner> poisoner_;
};

}  // namespace
}  // namespace gpu

int count_gpus() {
  try {
    int count = 0;
    return gpu::driver().cuDeviceGetCount(&count) == CUDA_SUCCESS ? count : 0;
  } catch (const Error&) {
    return 0;
  }
}

std::unique_ptr<Device> open_gpu() {
  try {
    return std::make_unique<gpu::GpuDevice>();
  } catch (const Fault& fault) {
    throw Error("{}", fault.what());
  }
}

}  // namespace hone
