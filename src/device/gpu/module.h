#pragma once

#include "device/device.h"
#include "executor/gpu_code.h"

namespace hone::gpu {

// Steps go to the default stream one by one.
class GpuModule : public Module {
 public:
  GpuModule(Device& device, Blas& blas, Program program);

  Words plan(const Words& request) override { return code_.plan(request); }
  KernelTraits traits(const std::string& kernel) override { return code_.traits(kernel); }
  Micros run(const Schedule& schedule, std::span<const Bindings> calls, bool cold) override;
  Micros run_poisoned(const Schedule& schedule, std::span<const Bindings> calls) override;
  std::vector<Micros> profile(const Schedule& schedule, const Bindings& call) override;
  Costs costs(const Schedule& schedule, const Bindings& call, const std::string& kernel) override;

 private:
  std::vector<ReadyStep> prepare(const Plan& plan, std::span<const Bindings> calls);
  void flush_cache();

  Device& device_;
  Blas& blas_;
  GpuCode code_;
};

}  // namespace hone::gpu
