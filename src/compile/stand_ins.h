#pragma once

// Headers that kernels expect, and that one of the two compilers lacks or cannot read.

#include "core/candidate.h"

namespace hone {

// Adds the standard library's, for NVRTC. They lead to hone/std/, which must be among `headers`, or to libcu++.
Headers with_standard_names(Headers headers);

// Adds those of CUDA's that are only for the device, for the host compiler. They lead to hone/emulator/.
Headers with_emulated_names(Headers headers);

}  // namespace hone
