#pragma once

#include <string>
#include <vector>

#include "device/device.h"

namespace hone::emulator {

// A dependent step may start before the writes of the step before it have landed. This holds them back until it waits,
// so a kernel that touches them too early is wrong every time, where on a GPU it is wrong by chance.
class LateWrites {
 public:
  explicit LateWrites(const Bindings& call);  // before the earlier step

  void hold_back();  // after it
  void land();

 private:
  struct Change {
    char* place;
    std::string bytes;
  };

  Bindings call_;
  std::vector<std::string> before_;
  std::vector<Change> changes_;
};

}  // namespace hone::emulator
