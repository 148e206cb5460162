#pragma once

#include <map>
#include <memory>
#include <string>

#include "device/device.h"
#include "executor/schedule.h"

namespace hone {

// A program that is loaded on a device, with the schedules that it has made so far.
class LoadedProgram {
 public:
  LoadedProgram(Device& device, const Program& program)
      : device_(device), module_(device.load(program)), binary_(program.hash()) {}

  const Schedule& schedule(const PlanRequest& request, const std::vector<BufferLimit>& tensors) {
    auto known = schedules_.find(request);
    if (known == schedules_.end()) {
      known = schedules_.emplace(request, make_schedule(device_.info(), *module_, request, tensors)).first;
    }
    return known->second;
  }

  [[nodiscard]] bool has_scheduled(const PlanRequest& request) const { return schedules_.contains(request); }
  Module& module() { return *module_; }
  [[nodiscard]] const std::string& binary() const { return binary_; }

 private:
  Device& device_;
  std::unique_ptr<Module> module_;
  std::string binary_;
  std::map<PlanRequest, Schedule> schedules_;
};

}  // namespace hone
