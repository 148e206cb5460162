#pragma once

#include "support/error.h"

namespace hone {

// The machine has no NVIDIA driver, or no visible card. A card that is there but cannot be used is a plain Error.
class NoGpuError : public Error {
 public:
  using Error::Error;
};

}  // namespace hone
