#pragma once

#include <map>
#include <memory>

#include "core/program.h"
#include "executor/ready_step.h"

namespace hone::gpu {

// A program in the current CUDA context. Its images load as they are needed. It plans on a stream of its own, and so
// waits for no other work. For one thread at a time.
class GpuCode : public Planner {
 public:
  GpuCode(DeviceInfo card, Program program);

  Words plan(const Words& request) override;
  KernelTraits traits(const std::string& kernel) override { return function(kernel).traits; }

  // For a caller that compiles or reads only the kernels that a plan has named.
  void add_kernel(CompiledKernel kernel, std::string_view image);

  // Valid for as long as this object and the plan are, whatever else is loaded meanwhile.
  std::vector<BoundStep> bind(const Plan& plan);

  // A __device__ variable of the image that holds this kernel.
  Span variable(const std::string& kernel, const std::string& name);

 private:
  CUmodule image(size_t index);
  const Function& function(const std::string& kernel);
  std::string download(Span from);

  DeviceInfo card_;
  Program program_;
  std::shared_ptr<CUstream_st> stream_;
  std::map<size_t, std::shared_ptr<CUmod_st>> images_;
  std::map<std::string, Function> functions_;
};

}  // namespace hone::gpu
