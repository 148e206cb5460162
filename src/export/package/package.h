#pragma once

#include "core/device_info.h"
#include "export/package/sweep.h"

namespace hone {

struct PackagedOperator {
  Problem problem;
  std::string backward;  // the name of an earlier operator's problem; may be empty
  std::string accuracy;
  DeviceInfo device;  // that judged it
  std::string compiler;
  SweepRequest request;
  Sweep sweep;
};

// The name under which Python and PyTorch know a package's folder or a problem. Throws UsageError if there is none.
std::string importable_name(const std::string& name);

// Throws UsageError unless the tensors of `backward` are the saved ones and the gradients of `forward`.
void require_backward_of(const Problem& forward, const Problem& backward);

// The files of a Python project, by their paths in it.
std::map<std::string, std::string> package_files(const std::string& name,
                                                 const std::vector<PackagedOperator>& operators);

}  // namespace hone
