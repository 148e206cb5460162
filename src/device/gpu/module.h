#pragma once

#include <map>

#include "device/device.h"
#include "device/gpu/driver.h"

namespace hone::gpu {

// Steps go to the default stream one by one, as they do in the export.
class GpuModule : public Module {
 public:
  GpuModule(Device& device, Program program);

  Words plan(const Words& request) override;
  KernelTraits traits(const std::string& kernel) override { return function(kernel).traits; }
  Micros run(const Schedule& schedule, std::span<const Bindings> calls, bool cold) override;
  Micros run_poisoned(const Schedule& schedule, std::span<const Bindings> calls) override;
  std::vector<Micros> profile(const Schedule& schedule, const Bindings& call) override;
  Costs costs(const Schedule& schedule, const Bindings& call, const std::string& kernel) override;

 private:
  struct Function {
    CUfunction handle = nullptr;
    KernelTraits traits;
  };
  class ReadyStep;

  CUmodule image(size_t index);
  const Function& function(const std::string& kernel);
  std::vector<ReadyStep> prepare(const Plan& plan, std::span<const Bindings> calls);
  Span phase_cycles(const std::string& kernel);
  void flush_cache();

  Device& device_;
  Program program_;
  std::map<size_t, std::shared_ptr<CUmod_st>> images_;
  std::map<std::string, Function> functions_;
};

}  // namespace hone::gpu
